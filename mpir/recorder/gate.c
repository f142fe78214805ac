#include "mpir/recorder/gate.h"

#include <errno.h>
#include <stdlib.h>

static bool reach(int connection, const char *names)
{
    struct sockaddr_un address;
    socklen_t size = gate_address(names, &address);
    pid_t listener;
    return TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, size)) == 0 &&
           gate_peer_is_us(connection, &listener);
}

void gate_wait(enum gate_event event, int error_code)
{
    const char *names = getenv(GATE_VARIABLE);
    int connection = names ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0) : -1;
    if (connection < 0)
        return;
    struct gate_visit visit = { event, error_code };
    if (reach(connection, names) && send(connection, &visit, sizeof visit, MSG_NOSIGNAL) > 0)
        TEMP_FAILURE_RETRY(recv(connection, &visit, sizeof visit, 0));
    close(connection);
}
