// Like the real one, it takes its language from its name, and once installed finds cc1 from its own place.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  char* self = realpath("/proc/self/exe", NULL);
  char* name = strrchr(self, '/');
  char place[4200];
  snprintf(place, sizeof place, "-B%.*s/../libexec/", (int)(name - self), self);
  char** words = calloc(argc + 2, sizeof *words);
  memcpy(words, argv, argc * sizeof *words);
  words[argc] = place;
  words[0] = strcmp(name, "/g++") == 0 ? "/usr/bin/g++-12" : "/usr/bin/gcc-12";
  return execv(words[0], words);
}
