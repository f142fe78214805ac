/* no_signals pidfd|kill COMMAND...: runs it as on Linux before 5.3, or without the right to signal. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(call, error) \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int argc, char **argv)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_pidfd_open, ENOSYS),
        REFUSE(SYS_pidfd_send_signal, ENOSYS),
        REFUSE(strcmp(argv[1], "kill") == 0 ? SYS_kill : SYS_pidfd_getfd, EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){ sizeof rules / sizeof *rules, rules }) == 0)
        execvp(argv[2], argv + 2);
    perror(argv[0]);
    return 125;
}
