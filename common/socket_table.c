#include "common/socket_table.h"

#include "common/foreach.h"
#include "common/procfs.h"

#include <arpa/inet.h>
#include <stdio.h>

enum { WORD_DIGITS = 8, IPV6_WORDS = 4, MAX_COLUMNS = 18, LINE_BYTES = 512 };

/* One line of a table in /proc/PID/net. The text of a column that the line lacks is empty. */
struct table_row {
    char line[LINE_BYTES];
    const char *columns[MAX_COLUMNS];
};

static FILE *open_table(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", tid, name);
    return fopen(path, "re");
}

/* Closes the table at its end. A colon separates columns too. */
static bool read_row(FILE *table, struct table_row *ret)
{
    if (!table || !fgets(ret->line, sizeof ret->line, table)) {
        if (table)
            fclose(table);
        return false;
    }
    char *rest = NULL;
    for (int i = 0; i < MAX_COLUMNS; i++)
        ret->columns[i] = strtok_r(i == 0 ? ret->line : NULL, " :\t\n", &rest) ?: "";
    return true;
}

static uint64_t hex(const char *digits)
{
    return g_ascii_strtoull(digits, NULL, 16);
}

/* The kernel prints an address as one or four 32-bit words, each as it lies in memory. */
static struct in6_addr parse_host(const char *digits)
{
    struct in6_addr host = { .s6_addr32[2] = htonl(0xffff) };
    size_t words = MIN(strlen(digits) / WORD_DIGITS, IPV6_WORDS);
    for (size_t i = 0; i < words; i++) {
        char word[WORD_DIGITS + 1];
        g_strlcpy(word, digits + i * WORD_DIGITS, sizeof word);
        host.s6_addr32[IPV6_WORDS - words + i] = (uint32_t)hex(word);
    }
    return host;
}

static void add_sockets(GHashTable *sockets, FILE *table)
{
    enum { HOST = 1, PORT, PEER, PEER_PORT, STATE, UNACKNOWLEDGED, RETRANSMITS = 10, PROBES = 12, INODE };
    for (struct table_row row; read_row(table, &row);) {
        const char *const *columns = row.columns;
        const struct tcp_socket found = {
            .inode = g_ascii_strtoull(columns[INODE], NULL, 10),
            .local = { parse_host(columns[HOST]), (int)hex(columns[PORT]) },
            .remote = { parse_host(columns[PEER]), (int)hex(columns[PEER_PORT]) },
            .state = (int)hex(columns[STATE]),
            .unacknowledged_bytes = hex(columns[UNACKNOWLEDGED]),
            .retransmits = (int)hex(columns[RETRANSMITS]),
            .unanswered_probes = (int)g_ascii_strtoull(columns[PROBES], NULL, 10),
        };
        /* Neither the heading nor a socket that no process has open has an inode. */
        if (found.inode)
            g_hash_table_insert(sockets, GSIZE_TO_POINTER(found.inode), g_memdup2(&found, sizeof found));
    }
}

GHashTable *socket_table_read(pid_t tid)
{
    GHashTable *sockets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    add_sockets(sockets, open_table(tid, "tcp"));
    add_sockets(sockets, open_table(tid, "tcp6"));
    return sockets;
}

const struct tcp_socket *socket_table_find(GHashTable *table, uint64_t inode)
{
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(inode));
}

GArray *socket_table_of_process(GHashTable *table, pid_t tid)
{
    static const char prefix[] = "socket:[";
    GArray *sockets = g_array_new(FALSE, FALSE, sizeof(struct tcp_socket));
    g_autoptr(GArray) fds = procfs_fds(tid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *object = procfs_fd_target(tid, *fd);
        const struct tcp_socket *found =
            object && g_str_has_prefix(object, prefix)
                ? socket_table_find(table, g_ascii_strtoull(object + strlen(prefix), NULL, 10))
                : NULL;
        if (found)
            g_array_append_vals(sockets, found, 1);
    }
    return sockets;
}

char *socket_address_host(const struct socket_address *address)
{
    char text[INET6_ADDRSTRLEN];
    return g_strdup(IN6_IS_ADDR_V4MAPPED(&address->host)
                        ? inet_ntop(AF_INET, &address->host.s6_addr32[3], text, sizeof text)
                        : inet_ntop(AF_INET6, &address->host, text, sizeof text));
}

char *socket_address_text(const struct socket_address *address)
{
    g_autofree char *host = socket_address_host(address);
    return g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, address->port);
}

/* No table lists the IPv4 addresses by interface, but an interface has a direct route to its own subnet. */
static char *ipv4_interface(pid_t tid, uint32_t host)
{
    enum { NAME, SUBNET, GATEWAY, MASK = 7 };
    if (ntohl(host) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
        return g_strdup("lo");
    g_autofree char *name = NULL;
    uint32_t longest = 0;
    bool is_ambiguous = false;
    FILE *table = open_table(tid, "route");
    for (struct table_row row; read_row(table, &row);) {
        uint32_t mask = (uint32_t)hex(row.columns[MASK]);
        if (!mask || hex(row.columns[GATEWAY]) || (host & mask) != hex(row.columns[SUBNET]) ||
            ntohl(mask) < longest)
            continue;
        is_ambiguous = ntohl(mask) == longest && (is_ambiguous || g_strcmp0(name, row.columns[NAME]) != 0);
        longest = ntohl(mask);
        g_free(name);
        name = g_strdup(row.columns[NAME]);
    }
    return is_ambiguous ? NULL : g_steal_pointer(&name);
}

enum { IPV6_INTERFACE_COLUMN = 5 };

/* Unlike the tables of sockets, this one has the bytes of an address in their order. */
static char *ipv6_interface(pid_t tid, const struct in6_addr *host)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    for (size_t i = 0; i < sizeof host->s6_addr; i++)
        g_string_append_printf(digits, "%02x", host->s6_addr[i]);
    char *name = NULL;
    FILE *table = open_table(tid, "if_inet6");
    for (struct table_row row; read_row(table, &row);)
        if (!name && g_str_equal(row.columns[0], digits->str))
            name = g_strdup(row.columns[IPV6_INTERFACE_COLUMN]);
    return name;
}

char *socket_address_interface(pid_t tid, const struct socket_address *local)
{
    return IN6_IS_ADDR_V4MAPPED(&local->host) ? ipv4_interface(tid, local->host.s6_addr32[3])
                                              : ipv6_interface(tid, &local->host);
}

static void add_interface(GPtrArray *names, const char *name)
{
    if (!g_str_equal(name, "lo") && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(name));
}

GStrv socket_table_interfaces(pid_t tid)
{
    enum { IPV6_SCOPE_COLUMN = 3 };
    GPtrArray *names = g_ptr_array_new();
    struct table_row row;
    for (FILE *table = open_table(tid, "route"); read_row(table, &row);)
        if (!g_str_equal(row.columns[0], "Iface"))
            add_interface(names, row.columns[0]);
    /* Every interface that is up has a link-local address, so only the global ones count. */
    for (FILE *table = open_table(tid, "if_inet6"); read_row(table, &row);)
        if (hex(row.columns[IPV6_SCOPE_COLUMN]) == 0)
            add_interface(names, row.columns[IPV6_INTERFACE_COLUMN]);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
