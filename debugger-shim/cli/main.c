#include "cli/memory.h"
#include "cli/request.h"
#include "common/printable.h"

#include <errno.h>
#include <pthread.h>

int main(int argc, char **argv)
{
    static struct request request;
    request_parse(argc, argv, &request);
    /* A child that runs another vendor's DLL has a limit of its own. */
    pthread_atfork(NULL, NULL, memory_allow_failures);
    if (request.files)
        memory_reserve_stack();
    else
        memory_allow_failures();
    g_autoptr(GError) error = NULL;
    enum exit_status status = request.command->run(&request, &error);
    if (error)
        print_warning("%s", error->message);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        print_warning("cannot write the report: %s; send it somewhere else", g_strerror(errno));
        return EXIT_TROUBLE;
    }
    return status;
}
