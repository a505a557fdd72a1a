#pragma once

struct Shape {
  virtual ~Shape() = default;
  virtual unsigned area(unsigned scale) const = 0;
};

const Shape& shape_number(unsigned number);
