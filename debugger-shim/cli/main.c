/* The entry point of the `mpiwhy` command. */
#include "cli/args.h"
#include "cli/out_of_memory.h"
#include "common/printable.h"

#include <errno.h>
#include <pthread.h>

int main(int argc, char **argv)
{
    static struct cli_args args;
    args_parse(argc, argv, &args);
    /* A child that runs another vendor's DLL has a memory limit of its own, and handles failures itself. */
    pthread_atfork(NULL, NULL, out_of_memory_allow);
    if (args.files)
        out_of_memory_reserve_stack();
    else
        out_of_memory_allow();
    g_autoptr(GError) error = NULL;
    enum exit_status status = args.command->run(&args, &error);
    if (error)
        print_warning("%s", error->message);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_warning("cannot write the report: %s; send it somewhere else", g_strerror(errno));
        return EXIT_ERROR;
    }
    return status;
}
