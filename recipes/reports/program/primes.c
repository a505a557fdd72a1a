// primes [abruptly]: counts primes; with an argument, it leaves through _exit, as a killed server would.
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) static int is_prime(unsigned n) {
  for (unsigned divisor = 2; divisor * divisor <= n; ++divisor) {
    if (n % divisor == 0) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  (void)argv;
  int count = 0;
  for (unsigned n = 2; n < 1500000; ++n) count += is_prime(n);
  printf("%d\n", count);
  fflush(stdout);
  if (argc > 1) _exit(0);
  return 0;
}
