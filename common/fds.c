#include "common/fds.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void close_fds_except(const int *kept, size_t count)
{
    g_autoptr(GArray) unwanted = g_array_new(FALSE, FALSE, sizeof(int));
    GDir *numbers = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *number; numbers && (number = g_dir_read_name(numbers));) {
        int descriptor = strtol(number, NULL, 10);
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == descriptor;
        if (!keep)
            g_array_append_val(unwanted, descriptor);
    }
    g_clear_pointer(&numbers, g_dir_close);
    for (guint i = 0; i < unwanted->len; i++)
        close(g_array_index(unwanted, int, i));
}

bool int_socket_send(int socket, int value)
{
    return TEMP_FAILURE_RETRY(send(socket, &value, sizeof value, MSG_NOSIGNAL)) == sizeof value;
}

bool int_socket_receive(int socket, int *ret)
{
    ssize_t length;
    /* A side that ended with messages unread causes one reset. What it had sent comes after that. */
    do {
        length = recv(socket, ret, sizeof *ret, 0);
    } while (length < 0 && (errno == EINTR || errno == ECONNRESET));
    return length == sizeof *ret;
}
