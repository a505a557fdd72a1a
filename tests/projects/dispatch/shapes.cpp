#include "shape.hpp"

namespace {

struct Square : Shape {
  unsigned area(unsigned scale) const override { return scale * scale; }
};

struct Triangle : Shape {
  unsigned area(unsigned scale) const override { return scale * (scale + 1) / 2; }
};

const Square square;
const Triangle triangle;

}  // namespace

const Shape& shape_number(unsigned number) {
  static const Shape* volatile shapes[] = {&square, &triangle};
  return *shapes[number % 2];
}
