/* Reads the TCP connections between a launcher and its daemons, and resolves host names, for IPv4 only. */
#pragma once

#include "mpir/launchers/proc_tree.h"

#include <netinet/in.h>

/* A connection that a process has accepted from another node. The addresses are numeric. */
struct tcp_peer {
    char address[INET_ADDRSTRLEN];
    char local_address[INET_ADDRSTRLEN];
    int port; /* the local port */
};

bool proc_listens_on(struct proc *proc, int port);

/* Returns a new array of struct tcp_peer, with one for each remote address. */
GArray *proc_tcp_peers(struct proc *proc);

/* In these two, `host` is a name, an address or NULL. */
bool host_is_local(const char *host);
bool host_has_address(const char *host, const char *address);

/* Whether the names are equal, or one is the other without its domain. */
bool host_names_match(const char *some, const char *other);

/* Turns an address into a name if possible, since ssh's known_hosts goes by names. The result is interned. */
const char *host_name_of(const char *host);
