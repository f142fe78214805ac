#include "mpir/recorder/hold_client.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#define RETRIES_PER_S 50

static bool listener_is_coming(const char *names)
{
    const char *mark = names + strcspn(names, GATE_HOME_MARK ":");
    char host[HOST_NAME_MAX + 1];
    if (*mark != *GATE_HOME_MARK || gethostname(host, sizeof host) != 0)
        return false;
    size_t length = strcspn(mark + 1, ":");
    return length != strlen(host) || memcmp(mark + 1, host, length) != 0;
}

static bool reach(int connection, const char *names, int retries)
{
    struct sockaddr_un address;
    socklen_t size = gate_address(names, &address);
    pid_t listener;
    while (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, size)) != 0) {
        if (errno != ECONNREFUSED || retries-- == 0)
            return false;
        nanosleep(&(struct timespec){ .tv_nsec = 1000000000 / RETRIES_PER_S }, NULL);
    }
    return gate_peer_is_us(connection, &listener);
}

void gate_wait(enum gate_event event, int error_code)
{
    const char *names = getenv(GATE_VARIABLE);
    int connection = names ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (connection < 0)
        return;
    struct gate_visit visit = { event, error_code };
    int retries =
        event == GATE_INIT && listener_is_coming(names) ? GATE_LISTENER_PATIENCE_S * RETRIES_PER_S : 0;
    if (reach(connection, names, retries) && send(connection, &visit, sizeof visit, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(connection, &visit, sizeof visit, 0));
    close(connection);
}
