// The program of a rehearsal. Its indirect call makes a value-profile site: some faults show only where there is one.
#include <stdio.h>
#include <time.h>

static unsigned halve(unsigned n) { return n / 2; }
static unsigned triple(unsigned n) { return 3 * n + 1; }
static unsigned (*volatile steps[])(unsigned) = {halve, triple};

__attribute__((noinline)) static unsigned chain_length(unsigned n) {
  unsigned length = 0;
  for (; n != 1; ++length) n = steps[n % 2](n);
  return length;
}

int main(void) {
  unsigned total = 0;
  // A sampler can miss a program that ends within a time slice or two, however fast or busy the machine is.
  do {
    total = 0;
    for (unsigned n = 1; n <= 20000; ++n) total += chain_length(n);
  } while (clock() < CLOCKS_PER_SEC / 10);
  printf("%u\n", total);
  return total == 1834634 ? 0 : 1;
}
