#include "mpir/recorder/intercomm_links.h"

#include "mpir/recorder/contexts.h"

#include <string.h>

enum { PARENT_ID = -1 };

/* Lets mpiwhy find connected jobs without reading every rank's record. */
EXPORTED bool mpiwhy_used_port;

/* A name that went through a file may end in white space. */
static uint64_t hash_port(const char *port)
{
    uint64_t hash = 1;
    for (; *port; port++)
        if (!strchr(" \t\r\n", *port))
            hash = record_hash(hash ^ (unsigned char)*port);
    return hash;
}

void intercomm_links_add(struct context *intercomm, const struct call *call, uint64_t began)
{
    if (!intercomm)
        return;
    if (!HAS(call, root) || !context_pin(intercomm))
        intercomm->row.flags = CONTEXT_FOREIGN;
    if (strcmp(call->spec->name, "MPI_Comm_connect") == 0)
        intercomm->row.flags |= CONTEXT_SEEKS;
    /* Only the root's arguments are significant, and only its call is sure to overlap with the other
     * side's. */
    if (HAS(call, root) && intercomm->row.local_rank == INT(call, root)) {
        mpiwhy_used_port |= HAS(call, name);
        intercomm->row.opened = began;
        intercomm->row.closed = clock_now();
        intercomm->row.port = HAS(call, name) ? hash_port(POINTER(call, name)) : 0;
    }
}

void intercomm_links_add_parent(const struct call *init, uint64_t began)
{
    word handle = 0;
    if (mpi.Comm_get_parent(&handle) != MPI_SUCCEEDED || abi_handle(handle) == abi.comm_null)
        return;
    struct members members = members_of_comm(handle);
    state_begin_update();
    struct context *intercomm = context_new(CONTEXT_COMMUNICATOR, record_hash(PARENT_ID), members, init);
    if (intercomm && !members.unknown && context_pin(intercomm)) {
        intercomm->row.flags = CONTEXT_SPANS | CONTEXT_SEEKS;
        intercomm->row.opened = intercomm->row.closed = members.local_rank == 0 ? began : 0;
    }
    context_set_name(intercomm, "MPI_COMM_PARENT");
    context_bind(intercomm, handle);
    state_end_update();
}
