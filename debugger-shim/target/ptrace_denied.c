#include "target/ptrace_denied.h"

#include "common/procfs.h"

#include <unistd.h>

static const char *denial_cause(pid_t pid)
{
    struct process_status status = procfs_status(pid);
    if (status.pid && geteuid() != 0 && status.uids[0] != geteuid())
        return "it belongs to another user; run mpiwhy as that user or as root";
    g_autofree char *scope = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    if (scope && scope[0] == '3')
        return "kernel.yama.ptrace_scope is 3, which forbids all debugging until the next boot";
    if (scope && scope[0] == '2' && geteuid() != 0)
        return "kernel.yama.ptrace_scope is 2; run mpiwhy as root";
    if (scope && scope[0] == '1' && geteuid() != 0)
        return "kernel.yama.ptrace_scope is 1; start the job with `mpiwhy run`, run mpiwhy as root, or "
               "`sudo sysctl kernel.yama.ptrace_scope=0`";
    return "the kernel refuses ptrace; run mpiwhy as root, and give a container CAP_SYS_PTRACE";
}

const char *ptrace_denied_reason(pid_t pid)
{
    g_autofree char *text = g_strconcat("no permission to inspect the process: ", denial_cause(pid), NULL);
    return g_intern_string(text);
}
