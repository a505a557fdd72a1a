// Runs a command on a machine that seems to lack namespaces, as in a container, or Landlock too.
//   forbid_calls namespaces|all COMMAND...
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  const unsigned other = argc > 1 && strcmp(argv[1], "all") == 0 ? SYS_landlock_create_ruleset : SYS_unshare;
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_unshare, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, other, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules}) != 0)
    return 125;
  return execvp(argv[2], argv + 2);
}
