#include "snapshot/resource.h"

static const struct {
    const char *name;
    unsigned traits;
} kinds[] = {
#define RESOURCE(id, name, traits) { name, traits },
#include "snapshot/resources.def"
#undef RESOURCE
};

const char *resource_kind_name(enum resource_kind kind)
{
    return kinds[kind].name;
}

bool resource_has(const struct resource *resource, enum resource_trait traits)
{
    return resource && kinds[resource->kind].traits & traits;
}

const struct resource *rank_resource(const struct rank *rank, const struct thread *thread)
{
    FOR_EACH (const struct resource, resource, rank->resources)
        if (thread && resource->tid == thread->tid && resource->action != ACTION_HOLD)
            return resource;
    return NULL;
}

const struct thread *rank_thread(const struct rank *rank, pid_t tid)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}
