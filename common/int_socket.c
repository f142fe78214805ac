#include "common/int_socket.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

bool int_socket_send(int socket, int value)
{
    return TEMP_FAILURE_RETRY(send(socket, &value, sizeof value, MSG_NOSIGNAL)) == sizeof value;
}

bool int_socket_receive(int socket, int *ret)
{
    ssize_t length;
    /* A peer that exited with messages unread causes one ECONNRESET. What it had sent can be read after that.
     */
    do {
        length = recv(socket, ret, sizeof *ret, 0);
    } while (length < 0 && (errno == EINTR || errno == ECONNRESET));
    return length == sizeof *ret;
}
