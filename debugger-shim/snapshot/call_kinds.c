#include "snapshot/call_kinds.h"

#include <glib.h>
#include <string.h>

static const struct call {
    const char *name;
    const char *handler;
    unsigned traits;
    const char *parameters;
} calls[] = {
#define CALL(name, handler, traits, ...) { "MPI_" #name, #handler, traits, #__VA_ARGS__ },
#define CALL_AND_C(name, ...) CALL(name, __VA_ARGS__) CALL(name##_c, __VA_ARGS__)
#include "mpir/recorder/calls.def"
};

static enum call_kind kind_of(const struct call *call)
{
    static const struct {
        const char *handler;
        enum call_kind kind;
    } kinds[] = {
        { "probe", CALL_PROBE },
        { "wait_all", CALL_WAIT_ALL },
        { "wait_any", CALL_WAIT_ANY },
        { "wait_some", CALL_WAIT_ANY },
        { "collective", CALL_COLLECTIVE },
        { "construct", CALL_COLLECTIVE },
        { "intercomm_create", CALL_COLLECTIVE },
        { "free", CALL_COLLECTIVE },
        { "split_begin", CALL_COLLECTIVE },
        { "init", CALL_INIT },
        { "finalize", CALL_FINALIZE },
        { "session_finalize", CALL_END_SESSION },
    };
    if (call->traits & POLLS)
        return CALL_POLL;
    if (strstr(call->parameters, "new_request"))
        return CALL_OTHER;
    bool sends = strstr(call->parameters, "peer"), receives = strstr(call->parameters, "source");
    if (g_str_equal(call->handler, "message"))
        return !receives ? CALL_SEND : sends ? CALL_SEND_RECEIVE : CALL_RECEIVE;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(call->handler, kinds[i].handler))
            return kinds[i].kind;
    return CALL_OTHER;
}

struct call_facts {
    enum call_kind kind;
    unsigned traits;
    bool only_moves_data, is_nonblocking, is_on_window;
};

static struct call_facts facts_of(const char *name)
{
    static _Thread_local GHashTable *by_name;
    if (!by_name) {
        by_name = g_hash_table_new(g_str_hash, g_str_equal);
        for (const struct call *call = calls; call < calls + G_N_ELEMENTS(calls); call++) {
            bool has_request = strstr(call->parameters, "new_request");
            struct call_facts facts = { kind_of(call), call->traits, g_str_equal(call->handler, "collective"),
                                        has_request && !(call->traits & PERSISTENT),
                                        strstr(call->parameters, "win") };
            g_hash_table_insert(by_name, (char *)call->name, g_memdup2(&facts, sizeof facts));
        }
    }
    const struct call_facts *facts = name ? g_hash_table_lookup(by_name, name) : NULL;
    return facts ? *facts : (struct call_facts){ .kind = name ? CALL_LOCAL : CALL_OTHER };
}

enum call_kind call_kind_of(const char *name)
{
    return facts_of(name).kind;
}

unsigned call_traits_of(const char *name)
{
    return facts_of(name).traits;
}

bool call_only_moves_data(const char *name)
{
    return facts_of(name).only_moves_data;
}

bool call_is_nonblocking(const char *name)
{
    return facts_of(name).is_nonblocking;
}

bool call_is_on_window(const char *name)
{
    return facts_of(name).is_on_window;
}
