#include "mpir/recorder/hold_client.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#define RETRIES_PER_S 50

/* On a host other than the one that the variable names, the server may still be starting. */
static bool server_is_coming(const char *names)
{
    const char *mark = names + strcspn(names, HOLD_HOST_MARK ":");
    char host[HOST_NAME_MAX + 1];
    if (*mark != *HOLD_HOST_MARK || gethostname(host, sizeof host) != 0)
        return false;
    size_t length = strcspn(mark + 1, ":");
    return length != strlen(host) || memcmp(mark + 1, host, length) != 0;
}

static bool connect_to_server(int connection, const char *names, int retries)
{
    struct sockaddr_un address;
    socklen_t size = hold_socket_address(names, &address);
    pid_t server;
    while (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, size)) != 0) {
        if (errno != ECONNREFUSED || retries-- == 0)
            return false;
        nanosleep(&(struct timespec){ .tv_nsec = 1000000000 / RETRIES_PER_S }, NULL);
    }
    return hold_peer_is_same_user(connection, &server);
}

void hold_client_wait(enum hold_event event, int error_code)
{
    const char *names = getenv(HOLD_VARIABLE);
    int connection = names ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (connection < 0)
        return;
    struct hold_request request = { event, error_code };
    int retries =
        event == HOLD_IN_INIT && server_is_coming(names) ? HOLD_SERVER_TIMEOUT_S * RETRIES_PER_S : 0;
    if (connect_to_server(connection, names, retries) &&
        send(connection, &request, sizeof request, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(connection, &request, sizeof request, 0));
    close(connection);
}
