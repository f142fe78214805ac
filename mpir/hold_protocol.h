/*
 * How ranks are held for a debugger. The hold socket is in Linux's abstract namespace, so each node has its
 * own, and the server that listens there holds that node's ranks. A rank connects, sends one hold_request,
 * and waits until the connection closes. If no server listens, or the server dies, no rank is held.
 *
 * A server can start on another node only once the job has arrived there. A job that is launched under a
 * debugger therefore gets a socket name that ends in "@HOST", the starter's node. Ranks on other nodes then
 * wait up to HOLD_SERVER_TIMEOUT_S for their server.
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

/* A list of socket names, with colons between them. Only the first, the innermost starter's, counts. */
#define HOLD_VARIABLE "MPIWHY_GATE"

#define HOLD_HOST_MARK "@"
#define HOLD_SERVER_TIMEOUT_S 20

enum hold_event { HOLD_IN_INIT, HOLD_IN_ABORT };

struct hold_request {
    int32_t event;
    int32_t error_code; /* for HOLD_IN_ABORT */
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
