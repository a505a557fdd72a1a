// app MANNER TIMES: does the work in one of the ways that lose counts.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sample.h"

static unsigned times;

static void* thread_main(void* unused) {
  work(times);
  return unused;
}

static int in_threads(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, thread_main, NULL);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  return 0;
}

static int in_children(void) {
  work(times);
  for (int i = 0; i < 3; ++i) {
    if (fork() == 0) {
      work(times);
      _exit(0);
    }
    wait(NULL);
  }
  return 0;
}

static int in_daemon(void) {
  if (fork() != 0) return 0;
  setsid();
  usleep(700000);
  work(times);
  return 0;
}

static int in_plugin(const char* file) {
  void* library = dlopen(file, RTLD_NOW);
  if (library == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  unsigned (*entry)(unsigned) = (unsigned (*)(unsigned))dlsym(library, "plugin_work");
  printf("%u\n", entry(times));
  return dlclose(library);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const char* manner = argv[1];
  times = (unsigned)strtoul(argv[2], NULL, 10);
  if (strcmp(manner, "threads") == 0) return in_threads();
  if (strcmp(manner, "children") == 0) return in_children();
  if (strcmp(manner, "daemon") == 0) return in_daemon();
  if (strcmp(manner, "plugin") == 0) return in_plugin(argv[3]);
  if (strcmp(manner, "serve") == 0) return serve(argv[3], (int)times, argc > 4 ? argv[4] : "");
  if (strcmp(manner, "ask") == 0) return ask(argv[3], times);
  if (strcmp(manner, "stdin") == 0 && scanf("%u", &times) != 1) return 3;
  printf("%u\n", work(times));
  fflush(stdout);
  if (strcmp(manner, "_exit") == 0) _exit(0);
  if (strcmp(manner, "crash") == 0) raise(SIGSEGV);
  return strcmp(manner, "status7") == 0 ? 7 : 0;
}
