/* The TCP connections between a launcher and its daemons. Addresses are IPv4, in numbers. */
#pragma once

#include "mpir/launchers/proc_tree.h"

#include <netinet/in.h>

/* A connection that a process has accepted from another machine. */
struct tcp_peer {
    char address[INET_ADDRSTRLEN];
    char local_address[INET_ADDRSTRLEN];
    int port; /* which it called */
};

bool proc_listens_on(struct proc *proc, int port);

/* Of struct tcp_peer, one for each address. The caller frees the array. */
GArray *proc_tcp_peers(struct proc *proc);

/* `host` is a name or an address in these two, and may be NULL. */
bool host_is_local(const char *host);
bool host_has_address(const char *host, const char *address);

/* Whether they are equal, or one is the other without its domain. */
bool host_names_match(const char *some, const char *other);

/* Interned. The name of the host if the resolver knows it, since ssh's known hosts go by names. */
const char *host_name_of(const char *host);
