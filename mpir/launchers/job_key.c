#include "mpir/launchers/job_key.h"

#include "common/foreach.h"
#include "mpir/launchers/tcp_connections.h"

#include <stdlib.h>

#define CALLED " called "
#define PROCESS " process "

static const char *key_new(const struct launcher *launcher, const char *kind, const char *text)
{
    g_autofree char *key = g_strconcat(launcher->name, kind, text, NULL);
    return g_intern_string(key);
}

const char *job_key_of_daemon(const struct launcher *launcher, struct proc *proc)
{
    g_autofree char *contact = launcher->read_contact ? launcher->read_contact(proc) : NULL;
    if (!contact && launcher->contact_pattern)
        contact = proc_match(proc, launcher->contact_pattern);
    return contact && g_str_is_ascii(contact) ? key_new(launcher, " ", contact) : NULL;
}

const char *job_key_of_root(const struct launcher *launcher, struct proc *root)
{
    if (!(launcher->roles(root) & ROLE_LAUNCHER))
        return job_key_of_daemon(launcher, root);
    const GPtrArray *children = proc_children(root);
    const char *key = NULL;
    for (guint i = 0; i < children->len && !key; i++)
        key = job_key_of_daemon(launcher, children->pdata[i]);
    return key;
}

const char *job_key_from_peers(const struct launcher *launcher, struct proc *root)
{
    g_autoptr(GArray) peers = proc_tcp_peers(root);
    if (peers->len == 0)
        return NULL;
    const struct tcp_peer *first = &g_array_index(peers, struct tcp_peer, 0);
    g_autofree char *socket = g_strdup_printf("%s:%d", first->local_address, first->port);
    return key_new(launcher, CALLED, socket);
}

const char *job_key_from_pid(const struct launcher *launcher, struct proc *root)
{
    g_autofree char *host = g_str_to_ascii(g_get_host_name(), "C");
    g_autofree char *process = g_strdup_printf("%s/%d", host, root->pid);
    return key_new(launcher, PROCESS, process);
}

const struct launcher *job_key_launcher(const char *key)
{
    g_auto(GStrv) words = g_strsplit(key, " ", 2);
    for (size_t i = 0; launchers[i]; i++)
        if (g_strcmp0(words[0], launchers[i]->name) == 0)
            return launchers[i];
    return NULL;
}

/* Returns the names or addresses at which the launcher listens, or NULL. */
static GStrv parse_socket(const char *key, int *ret_port)
{
    g_auto(GStrv) parts = g_regex_split_simple("(?: |tcp://)([\\w.,-]+):(\\d{1,5})\\b", key, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return NULL;
    *ret_port = (int)strtol(parts[2], NULL, 10);
    return g_strsplit(parts[1], ",", -1);
}

static bool connects_to(const char *daemon_key, const char *key)
{
    int port = 0, called_port = 0;
    g_auto(GStrv) hosts = parse_socket(daemon_key, &port), called = parse_socket(key, &called_port);
    for (char **host = hosts; hosts && called && port == called_port && *host; host++)
        if (host_has_address(*host, called[0]))
            return true;
    return false;
}

bool job_key_matches_daemon(const char *key, struct proc *proc)
{
    const struct launcher *launcher = launcher_of(proc, NULL);
    if (!launcher || launcher != job_key_launcher(key) || launcher->roles(proc) != ROLE_DAEMON)
        return false;
    const char *own = job_key_of_daemon(launcher, proc);
    return own && (strstr(key, CALLED) ? connects_to(own, key) : g_str_equal(own, key));
}

const char *job_key_remote_host(const char *key)
{
    int port;
    g_auto(GStrv) hosts = parse_socket(key, &port);
    /* One local address proves nothing, since every node may have the same one on a private bridge. */
    for (char **host = hosts; hosts && *host; host++)
        if (!host_is_local(*host))
            return host_name_of(*host);
    return NULL;
}

struct proc *job_key_find_launcher(const char *key, struct proc_table *table)
{
    const struct launcher *launcher = job_key_launcher(key);
    int port = 0;
    g_auto(GStrv) hosts = parse_socket(key, &port);
    g_autoptr(GPtrArray) all = proc_all(table);
    FOR_EACH_PTR (struct proc, proc, all) {
        if (!(launcher_roles(launcher, proc) & ROLE_LAUNCHER))
            continue;
        if (hosts ? proc_listens_on(proc, port) && !job_key_remote_host(key)
                  : g_str_equal(key, job_key_from_pid(launcher, proc)))
            return proc;
    }
    return NULL;
}
