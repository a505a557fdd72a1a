// calls SEED ROUNDS KIND...: makes system calls of the given kinds in a seeded order, and prints every result.
// No result depends on timing, so two runs print the same unless something disturbs one.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SHOW(call) show(#call, (long)(call))

enum { most = 2 << 20 };
static char source[most], target[most];
static int source_file;
static uint64_t state;

static size_t pick(size_t limit) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (state >> 33) % limit;
}

// Gives the sampler something to sample, right up to the next call.
static void work(void) {
  for (volatile size_t left = pick(60000); left > 0; left = left - 1) continue;
}

static void show(const char* call, long result) {
  printf("%s = %ld, errno %d\n", call, result, result < 0 ? errno : 0);
  work();
}

static size_t large(void) { return most / 4 + pick(most / 2); }

// Three uneven parts of a buffer.
static struct iovec* parts(char* buffer, size_t size) {
  static struct iovec result[3];
  const size_t first = pick(size / 2), second = pick(size / 2);
  result[0] = (struct iovec){buffer, first};
  result[1] = (struct iovec){buffer + first, second};
  result[2] = (struct iovec){buffer + first + second, size - first - second};
  return result;
}

// A thread at the other end of a pipe or socket.
struct peer {
  int ends[2];
  size_t size;
  pthread_t thread;
};

static void* drain(void* argument) {
  struct peer* peer = argument;
  for (ssize_t got; (got = read(peer->ends[0], target + peer->size, 40000)) > 0;) peer->size += (size_t)got;
  return NULL;
}

static void* feed(void* argument) {
  struct peer* peer = argument;
  for (size_t done = 0; done < peer->size; done += 30000) {
    const size_t left = peer->size - done;
    if (send(peer->ends[0], source + done, left < 30000 ? left : 30000, MSG_NOSIGNAL) < 0) break;
  }
  return NULL;
}

static int meet(struct peer* peer, int is_pipe, void* (*job)(void*), size_t size) {
  peer->size = size;
  memset(target, 0, most);
  if ((is_pipe ? pipe(peer->ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, peer->ends)) != 0) exit(1);
  pthread_create(&peer->thread, NULL, job, peer);
  work();
  return peer->ends[1];
}

static void part(struct peer* peer) {
  close(peer->ends[1]);
  pthread_join(peer->thread, NULL);
  close(peer->ends[0]);
  printf("%zu bytes, intact %d\n", peer->size, memcmp(source, target, peer->size) == 0);
}

static void pipes(void) {
  struct peer peer;
  const size_t size = large();
  const int end = meet(&peer, 1, drain, 0);
  if (pick(2) == 0)
    SHOW(write(end, source, size));
  else
    SHOW(writev(end, parts(source, size), 3));
  part(&peer);
}

static void sockets(void) {
  struct peer peer;
  const size_t size = large(), way = pick(5);
  const int receives = way >= 3, end = meet(&peer, 0, receives ? feed : drain, receives ? size : 0);
  struct msghdr message = {.msg_iov = parts(receives ? target : source, size), .msg_iovlen = 3};
  if (way == 0) SHOW(send(end, source, size, 0));
  if (way == 1) SHOW(sendmsg(end, &message, 0));
  if (way == 2) SHOW(sendfile(end, source_file, &(off_t){0}, size));
  if (way == 3) SHOW(recv(end, target, size, MSG_WAITALL));
  if (way == 4) SHOW(recvmsg(end, &message, MSG_WAITALL));
  part(&peer);
}

// These are short by nature, and must stay so.
static void shorts(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0) exit(1);
  for (int i = 0; i < 4; ++i) SHOW(send(ends[0], source, 1 + pick(9000), 0));
  for (int i = 0; i < 4; ++i) SHOW(recv(ends[1], target, most, MSG_WAITALL));
  for (int i = 0; i < 2; ++i) close(ends[i]);
  if (pipe(ends) != 0) exit(1);
  SHOW(sendfile(ends[1], source_file, &(off_t){0}, most));
  SHOW(read(ends[0], target, most));
  for (int i = 0; i < 2; ++i) close(ends[i]);
}

static void files(void) {
  const size_t size = large();
  const int copy = open(".", O_TMPFILE | O_RDWR, 0600), zero = open("/dev/zero", O_RDONLY);
  if (pick(2) == 0)
    SHOW(sendfile(copy, source_file, &(off_t){0}, size));
  else
    SHOW(copy_file_range(source_file, &(off_t){0}, copy, NULL, size, 0));
  SHOW(pread(copy, target, most, 0));
  SHOW(memcmp(source, target, size) == 0);
  SHOW(readv(zero, parts(target, size), 3));
  SHOW(pread(zero, target, size, 0));
  SHOW(getrandom(target, size / 8, 0));
  close(copy);
  close(zero);
}

// Calls that nothing could finish for the program once they are cut short.
static void batches(void) {
  struct peer peer;
  const size_t size = large();
  const int receives = (int)pick(2), end = meet(&peer, 0, receives ? feed : drain, receives ? size : 0);
  struct iovec* buffers = parts(receives ? target : source, size);
  struct mmsghdr messages[3];
  for (int i = 0; i < 3; ++i) messages[i] = (struct mmsghdr){{.msg_iov = &buffers[i], .msg_iovlen = 1}, 0};
  SHOW(receives ? recvmmsg(end, messages, 3, MSG_WAITALL, NULL) : sendmmsg(end, messages, 3, 0));
  for (int i = 0; i < 3; ++i) SHOW(messages[i].msg_len);
  part(&peer);
}

static void waits(void) {
  int ends[2], word = 0;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) exit(1);
  const struct timespec moment = {0, 1000 + (long)pick(50000)};
  const int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, ends[0], &event);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(ends[0], &readable);
  sigset_t never;
  sigemptyset(&never);
  sigaddset(&never, SIGUSR2);
  for (int i = 0; i < 4; ++i) {
    SHOW(nanosleep(&moment, NULL));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &moment));
    SHOW(sigtimedwait(&never, NULL, &moment));
  }
  SHOW(select(ends[0] + 1, &readable, NULL, NULL, &(struct timeval){0, 30}));
  SHOW(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 1));
  SHOW(epoll_wait(poller, &event, 1, 1));
  SHOW(write(ends[1], "x", 1));
  SHOW(epoll_wait(poller, &event, 1, -1));
  for (int i = 0; i < 3; ++i) close((int[]){ends[0], ends[1], poller}[i]);
}

static volatile sig_atomic_t handled;
static void count(int signal) { handled = handled + (signal > 0); }

static void signals(void) {
  const int chosen = (int[]){SIGUSR1, SIGTRAP, SIGURG, SIGRTMIN}[pick(4)];
  sigset_t all, before, pending;
  sigfillset(&all);
  signal(chosen, count);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  for (int i = 0; i < 3; ++i) SHOW(raise(chosen));
  sigpending(&pending);
  for (int each = 1; each < NSIG; ++each) {
    if (sigismember(&pending, each) == 1) printf("%d is pending\n", each);
  }
  SHOW(sigsuspend(&before));
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  SHOW(handled);
}

static void children(void) {
  const int code = (int)pick(100);
  const pid_t child = fork();
  work();
  if (child == 0) _exit(code);
  int status = 0;
  SHOW(waitpid(child, &status, WUNTRACED | WCONTINUED) == child);
  SHOW(status);
}

// A thread that stays in a call for long, so that the sampler gives up on it.
static void naps(void) {
  const int poller = epoll_create1(0);
  work();
  SHOW(epoll_wait(poller, &(struct epoll_event){0}, 1, 15));
  close(poller);
}

// A child's SIGCHLD is ignored, but it wakes a traced thread all the same.
static void ignored(void) {
  const int poller = epoll_create1(0);
  const unsigned delay = (unsigned)pick(300);
  const pid_t child = fork();
  if (child == 0) _exit(usleep(delay));
  work();
  SHOW(epoll_wait(poller, &(struct epoll_event){0}, 1, 1));
  SHOW(waitpid(child, NULL, 0) == child);
  close(poller);
}

// From now on, a call that this program never makes ends it.
static void forbid(int number) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(filter), filter}) != 0) exit(1);
}

// Neither a sleep nor a vectored transfer may be finished by a call of another kind.
static void sandbox(void) {
  const pid_t child = fork();
  if (child == 0) {
    struct peer peer;
    const int end = meet(&peer, 0, drain, 0);
    for (int i = 0; i < 4; ++i) forbid((int[]){SYS_restart_syscall, SYS_write, SYS_sendto, -1}[i]);
    struct msghdr message = {.msg_iov = parts(source, most / 4), .msg_iovlen = 3};
    int whole = writev(end, message.msg_iov, 3) == most / 4 && sendmsg(end, &message, 0) == most / 4;
    for (int i = 0; i < 30; ++i) {
      work();
      whole &= usleep(10) == 0;
    }
    _exit(!whole);
  }
  int status = 0;
  waitpid(child, &status, 0);
  SHOW(status);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kinds[] = {{"pipes", pipes},     {"sockets", sockets}, {"shorts", shorts},   {"files", files},
               {"batches", batches}, {"waits", waits},     {"signals", signals}, {"children", children},
               {"sandbox", sandbox}, {"naps", naps},       {"ignored", ignored}};
  if (argc < 4) return 2;
  state = strtoul(argv[1], NULL, 10);
  for (size_t i = 0; i < most; ++i) source[i] = (char)pick(256);
  source_file = open(".", O_TMPFILE | O_RDWR, 0600);
  if (write(source_file, source, most) != most) return 1;
  for (int round = atoi(argv[2]); round > 0; --round) {
    const char* wanted = argv[3 + pick((size_t)argc - 3)];
    size_t kind = 0;
    while (kind < COUNT(kinds) && strcmp(kinds[kind].name, wanted) != 0) ++kind;
    if (kind == COUNT(kinds)) return 2;
    kinds[kind].run();
  }
  return 0;
}
