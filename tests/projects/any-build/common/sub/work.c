const char* const part = "part1";

__attribute__((noinline)) static unsigned step(unsigned x) { return x & 1 ? 3 * x + 1 : x / 2; }

unsigned work(unsigned times) {
  unsigned sum = 0;
  for (unsigned i = 0; i < times; ++i) sum += step(sum + i);
  return sum;
}
