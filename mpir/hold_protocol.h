/*
 * The gate holds ranks for a debugger. It is a socket in Linux's abstract namespace, so each machine has its
 * own, and whoever listens there holds that machine's ranks. A rank connects, sends one gate_visit, and waits
 * until the connection closes. Where nobody listens, or the listener dies, nothing is held.
 *
 * A listener can follow a job to another node only once the job is there. So a job that is launched under a
 * debugger gets a name that ends in "@HOST", the starter's machine. Ranks elsewhere then wait for a listener.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Gates' names, with colons between them. The first is the innermost starter's, and only that one counts. */
#define HOLD_VARIABLE "MPIWHY_GATE"

#define HOLD_HOST_MARK "@"
#define HOLD_SERVER_TIMEOUT_S 20

enum hold_event { HOLD_IN_INIT, HOLD_IN_ABORT };

struct hold_request {
    int32_t event;
    int32_t error_code; /* of HOLD_IN_ABORT */
};

static inline socklen_t hold_socket_address(const char *names, struct sockaddr_un *ret)
{
    *ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
    char *name = ret->sun_path + 1;
    snprintf(name, sizeof ret->sun_path - 1, "mpiwhy-gate-%.*s", (int)strcspn(names, ":"), names);
    return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
}

/* An abstract socket has no permissions, so each end checks that the other is the same user. */
static inline bool hold_peer_is_same_user(int connection, pid_t *ret_pid)
{
    struct ucred peer = { 0 };
    socklen_t size = sizeof peer;
    bool is_known = getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    *ret_pid = peer.pid;
    return is_known && peer.uid == geteuid();
}
