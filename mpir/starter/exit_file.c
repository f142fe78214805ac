#include "mpir/starter/exit_file.h"

#include "mpir/exit_protocol.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* The name contains the descriptor's number, so that is reserved first. */
struct exit_file exit_file_open(void)
{
    int any = open("/", O_PATH | O_CLOEXEC), descriptor = fcntl(any, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strdup_printf("%d.%d.%s", getpid(), descriptor, unique);
    int made = memfd_create(name, MFD_CLOEXEC);
    bool is_open = made >= 0 && dup3(made, descriptor, O_CLOEXEC) >= 0;
    close(any);
    close(made);
    if (is_open)
        return (struct exit_file){ descriptor, g_intern_string(name) };
    close(descriptor);
    return (struct exit_file){ -1, NULL };
}

void exit_file_make_room(const struct exit_file *file)
{
    struct stat status;
    if (fstat(file->descriptor, &status) == 0 && status.st_size > EXIT_FILE_MAX_BYTES / 2)
        (void)!ftruncate(file->descriptor, 0);
}
