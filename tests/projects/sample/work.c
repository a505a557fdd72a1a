#include "sample.h"

// One block, so its one counter is its number of calls.
__attribute__((noinline)) unsigned counted(unsigned n) { return n * 2654435761U; }

__attribute__((noinline)) static unsigned mix(unsigned n) {
  if (n % 7 == 0) return n / 7;
  return n ^ (n >> 3);
}

// Volatile, so that the call stays indirect and makes a value-profile site.
static unsigned (*volatile mixer)(unsigned) = mix;

unsigned work(unsigned times) {
  unsigned sum = 1;
  for (unsigned i = 0; i < times; ++i) sum = mixer(counted(sum + i));
  return sum;
}
