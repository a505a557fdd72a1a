// signals MANNER: does something with signals that a sampler could disturb, and prints what came of it.
#define _GNU_SOURCE
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t arrived[NSIG];
static void count(int signal) { arrived[signal] = arrived[signal] + 1; }

// Its branches depend on vector instructions, over which a sampler might single-step.
static void work(int rounds) {
  static _Thread_local volatile float sum;
  for (int i = 0; i < rounds; ++i) {
    if (sinf((float)i) > 0.5F) sum = sum + 1;
  }
}

// The sampler passes signals on in the order of their numbers, so once this one is here, no other is on its way.
static void await_relay(pid_t sampler) {
  signal(SIGRTMAX, count);
  if (fork() == 0) _exit(kill(sampler, SIGRTMAX));
  while (arrived[SIGRTMAX] == 0) usleep(1000);
}

// To the whole group, or from another process to the group's leader alone. That is the sampler, if there is one.
static void deliveries(int to_group) {
  const int sent[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGWINCH, SIGRTMIN};
  const pid_t leader = getpgrp();
  for (size_t i = 0; i < sizeof sent / sizeof *sent; ++i) {
    signal(sent[i], count);
    for (int again = 0; to_group && again < 50; ++again) kill(0, sent[i]);
    if (!to_group && fork() == 0) _exit(kill(leader, sent[i]));
    while (arrived[sent[i]] == 0) usleep(1000);
  }
  await_relay(leader);
  while (wait(NULL) > 0) continue;
  for (size_t i = 0; i < sizeof sent / sizeof *sent; ++i) printf("%d ", arrived[sent[i]]);
}

static atomic_int is_over;

static void* keep_working(void* is_still_blocked) {
  sigset_t mask;
  sigfillset(&mask);
  pthread_sigmask(SIG_BLOCK, &mask, NULL);
  while (!is_over) work(1000);
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  *(int*)is_still_blocked = sigismember(&mask, SIGTRAP);
  return NULL;
}

// One thread keeps changing the action for SIGTRAP while another is sampled.
static void actions(void) {
  pthread_t worker;
  int resets = 0, is_still_blocked = 0;
  pthread_create(&worker, NULL, keep_working, &is_still_blocked);
  for (int i = 0; i < 1500; ++i) {
    void (*const action)(int) = i % 2 == 0 ? SIG_IGN : count;
    signal(SIGTRAP, action);
    usleep(50);
    struct sigaction now;
    sigaction(SIGTRAP, NULL, &now);
    resets += now.sa_handler != action;
  }
  is_over = 1;
  pthread_join(worker, NULL);
  printf("%d %d", resets, is_still_blocked);
}

// Many short rounds, so that the signal also comes while the sampler is attaching.
static void continues(void) {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGCONT);
  sigprocmask(SIG_BLOCK, &only, NULL);
  int lost = 0;
  for (int i = 0; i < 3000; ++i) {
    work(i % 7 * 1000);
    raise(SIGCONT);
    work(10000);
    lost += sigtimedwait(&only, NULL, &(struct timespec){0, 0}) != SIGCONT;
  }
  printf("%d lost", lost);
}

int main(int argc, char** argv) {
  const char* manner = argc > 1 ? argv[1] : "";
  if (strcmp(manner, "group") == 0) deliveries(1);
  if (strcmp(manner, "leader") == 0) deliveries(0);
  if (strcmp(manner, "actions") == 0) actions();
  if (strcmp(manner, "continues") == 0) continues();
  return 0;
}
