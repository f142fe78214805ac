/* Reads the kernel's tables of TCP sockets and routes, as they are in one process's network namespace. */
#pragma once

#include <glib.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct socket_address {
    struct in6_addr host; /* an IPv4 address is mapped into IPv6 */
    int port;
};

struct tcp_socket {
    uint64_t inode;
    struct socket_address local, remote;
    int state; /* such as TCP_LISTEN */
    uint64_t unacknowledged_bytes; /* written by the process, whether or not they have been sent */
    int retransmits; /* how often in a row the oldest packet has been sent again */
    int unanswered_probes; /* they are sent while data cannot go out, or to keep a connection alive */
};

/* Returns every TCP socket of the namespace, IPv4 and IPv6, by inode. This takes milliseconds. */
GHashTable *socket_table_read(pid_t tid);

/* Returns a new array of the table's struct tcp_socket that the process has open. */
GArray *socket_table_of_process(GHashTable *table, pid_t tid);

/* Returns NULL if the inode is not that of a TCP socket. */
const struct tcp_socket *socket_table_find(GHashTable *table, uint64_t inode);

/* These return new strings: "10.0.0.1" or "fd00::1", and "10.0.0.1:80" or "[fd00::1]:80". */
char *socket_address_host(const struct socket_address *address);
char *socket_address_text(const struct socket_address *address);

/* Returns the name of the interface that has this local address, as a new string. NULL if unknown. */
char *socket_address_interface(pid_t tid, const struct socket_address *local);

/* Returns the names of the interfaces that have a route, without the loopback. */
GStrv socket_table_interfaces(pid_t tid);
