#include "mpir/launchers/tcp_connections.h"

#include "common/foreach.h"
#include "common/socket_table.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/tcp.h>

static GArray *sockets_of(struct proc *proc)
{
    g_autoptr(GHashTable) table = socket_table_read(proc->live_tid);
    return socket_table_of_process(table, proc->live_tid);
}

static struct in_addr ipv4_of(struct socket_address address)
{
    return (struct in_addr){ address.host.s6_addr32[3] };
}

bool proc_listens_on(struct proc *proc, int port)
{
    g_autoptr(GArray) sockets = sockets_of(proc);
    FOR_EACH (const struct tcp_socket, socket, sockets)
        if (socket->state == TCP_LISTEN && socket->local.port == port)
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
            g_hash_table_add(ports, GINT_TO_POINTER(socket->local.port));
    FOR_EACH (const struct tcp_socket, socket, sockets) {
        struct in_addr local = ipv4_of(socket->local), remote = ipv4_of(socket->remote);
        if (socket->state == TCP_LISTEN || !IN6_IS_ADDR_V4MAPPED(&socket->remote.host) ||
            !g_hash_table_contains(ports, GINT_TO_POINTER(socket->local.port)) || is_loopback(remote) ||
            !g_hash_table_add(seen, address_key(remote)))
            continue;
        struct tcp_peer peer = { .port = socket->local.port };
        inet_ntop(AF_INET, &remote, peer.address, sizeof peer.address);
        inet_ntop(AF_INET, &local, peer.local_address, sizeof peer.local_address);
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
