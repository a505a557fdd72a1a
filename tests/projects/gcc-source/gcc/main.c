#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

extern char** environ;
void ponder(char** words);

int main(int argc, char** argv) {
  char real[99];
  pid_t child;
  int status = 1;
  ponder(argv);
  snprintf(real, sizeof real, "/usr/lib/gcc/x86_64-linux-gnu/12%s", strrchr(argv[0], '/'));
  argv[0] = real;
  if (posix_spawn(&child, real, NULL, NULL, argv, environ) == 0) wait(&status);
  return status != 0;
}
