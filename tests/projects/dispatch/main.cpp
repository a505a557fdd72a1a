#include <cstdio>
#include <cstdlib>

#include "shape.hpp"

int main(int argc, char** argv) {
  const unsigned long times = std::strtoul(argv[argc - 1], nullptr, 10);
  const Shape& shape = shape_number(times);
  unsigned sum = 0;
  for (unsigned long i = 0; i < times; ++i) sum ^= shape.area(i);
  std::printf("%u\n", sum);
}
