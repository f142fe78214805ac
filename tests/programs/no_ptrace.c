/* no_ptrace COMMAND...: runs it under a seccomp filter that refuses to debug, as some containers' do. */
#include "seccomp.h"

int main(int argc, char **argv)
{
    return run_without(SYS_ptrace, SYS_process_vm_readv, argv);
}
