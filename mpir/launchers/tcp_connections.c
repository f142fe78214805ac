#include "mpir/launchers/tcp_connections.h"

#include "common/foreach.h"
#include "common/procfs.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>

struct tcp_socket {
    struct in_addr local, remote;
    int port;
    int state;
};

static GHashTable *open_objects_of(struct proc *proc)
{
    GHashTable *objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) fds = procfs_fds(proc->live_tid);
    FOR_EACH (const int, fd, fds) {
        char *object = proc_descriptor(proc, *fd);
        if (object)
            g_hash_table_add(objects, object);
    }
    return objects;
}

static unsigned long hex_group(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return strtoul(digits, NULL, 16);
}

static GArray *sockets_of(struct proc *proc)
{
    GArray *sockets = g_array_new(FALSE, FALSE, sizeof(struct tcp_socket));
    g_autoptr(GHashTable) open_objects = open_objects_of(proc);
    g_autofree char *table = proc_read(proc, "net/tcp");
    g_autoptr(GRegex) row = g_regex_new("^ *\\d+: (\\w+):(\\w+) (\\w+):\\w+ (\\w+)(?: +\\S+){5} +(\\d+)",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(row, table ?: "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *object = g_match_info_expand_references(match, "socket:[\\5]", NULL);
        struct tcp_socket found = { .local = { hex_group(match, 1) },
                                    .port = (int)hex_group(match, 2),
                                    .remote = { hex_group(match, 3) },
                                    .state = (int)hex_group(match, 4) };
        if (g_hash_table_contains(open_objects, object))
            g_array_append_val(sockets, found);
    }
    return sockets;
}

bool proc_listens_on(struct proc *proc, int port)
{
    g_autoptr(GArray) sockets = sockets_of(proc);
    FOR_EACH (const struct tcp_socket, socket, sockets)
        if (socket->state == TCP_LISTEN && socket->port == port)
            return true;
    return false;
}

static void *address_key(struct in_addr address)
{
    return GUINT_TO_POINTER(address.s_addr);
}

static GHashTable *local_addresses(void)
{
    GHashTable *addresses = g_hash_table_new(NULL, NULL);
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0)
        return addresses;
    for (struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET)
            g_hash_table_add(addresses, address_key(((struct sockaddr_in *)at->ifa_addr)->sin_addr));
    freeifaddrs(interfaces);
    return addresses;
}

static bool is_loopback(struct in_addr address)
{
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

GArray *proc_tcp_peers(struct proc *proc)
{
    GArray *peers = g_array_new(FALSE, FALSE, sizeof(struct tcp_peer));
    g_autoptr(GArray) sockets = sockets_of(proc);
    g_autoptr(GHashTable) ports = g_hash_table_new(NULL, NULL), seen = local_addresses();
    FOR_EACH (const struct tcp_socket, socket, sockets)
        if (socket->state == TCP_LISTEN)
            g_hash_table_add(ports, GINT_TO_POINTER(socket->port));
    FOR_EACH (const struct tcp_socket, socket, sockets) {
        if (socket->state == TCP_LISTEN || !g_hash_table_contains(ports, GINT_TO_POINTER(socket->port)) ||
            is_loopback(socket->remote) || !g_hash_table_add(seen, address_key(socket->remote)))
            continue;
        struct tcp_peer peer = { .port = socket->port };
        inet_ntop(AF_INET, &socket->remote, peer.address, sizeof peer.address);
        inet_ntop(AF_INET, &socket->local, peer.local_address, sizeof peer.local_address);
        g_array_append_val(peers, peer);
    }
    return peers;
}

static bool resolves_to_one_of(const char *host, GHashTable *addresses, bool or_loopback)
{
    struct addrinfo *found;
    if (!host || getaddrinfo(host, NULL, &(struct addrinfo){ .ai_family = AF_INET }, &found) != 0)
        return false;
    bool is_among = false;
    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        struct in_addr address = ((struct sockaddr_in *)at->ai_addr)->sin_addr;
        is_among |=
            g_hash_table_contains(addresses, address_key(address)) || (or_loopback && is_loopback(address));
    }
    freeaddrinfo(found);
    return is_among;
}

bool host_is_local(const char *host)
{
    g_autoptr(GHashTable) ours = local_addresses();
    return g_strcmp0(host, g_get_host_name()) == 0 || resolves_to_one_of(host, ours, true);
}

bool host_has_address(const char *host, const char *address)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    g_hash_table_add(wanted, address_key((struct in_addr){ inet_addr(address) }));
    return resolves_to_one_of(host, wanted, false);
}

static bool adds_domain(const char *longer, const char *name)
{
    return g_str_has_prefix(longer, name) && longer[strlen(name)] == '.';
}

bool host_names_match(const char *some, const char *other)
{
    return g_str_equal(some, other) || adds_domain(some, other) || adds_domain(other, some);
}

const char *host_name_of(const char *host)
{
    /* Names are cached because a lookup can be slow, and a node must keep its name between inspections. */
    static GHashTable *names;
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    host = g_intern_string(host);
    const char *known = g_hash_table_lookup(names, host);
    if (known)
        return known;
    struct sockaddr_in address = { .sin_family = AF_INET };
    char name[NI_MAXHOST];
    bool is_named =
        inet_pton(AF_INET, host, &address.sin_addr) == 1 &&
        getnameinfo((struct sockaddr *)&address, sizeof address, name, sizeof name, NULL, 0, 0) == 0;
    known = is_named ? g_intern_string(name) : host;
    g_hash_table_insert(names, (void *)host, (void *)known);
    return known;
}
