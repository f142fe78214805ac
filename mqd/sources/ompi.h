/* Shared by the sources for Open MPI. Its handles are the addresses of its objects. */
#pragma once

#include "mqd/source_table.h"

/* These are the same in Open MPI 4 and 5. A debugger cannot be asked for a macro or an enumerator. */
enum { OMPI_ANY = -1, OMPI_NULL_COMM_INDEX = 2, OMPI_TYPE_NO_GAPS = 0x20 };
enum { OB1_STATE_FREE, OB1_STATE_INACTIVE, OB1_STATE_ACTIVE };
enum { OB1_KIND_SEND = 1, OB1_KIND_RECEIVE = 2 };
enum { OB1_MODE_SYNCHRONOUS = 0, OB1_MODE_BUFFERED = 2, OB1_MODE_STANDARD = 4 };
enum { OB1_HEADER_EAGER = 65, OB1_HEADER_RENDEZVOUS, OB1_HEADER_RGET, OB1_HEADER_LONG_ID = 74 };

/* The source of the rank's pml. NULL for another MPI, and for a pml that is not in sources.def. */
const struct queue_source *ompi_selected_pml(const struct debuggee *debuggee);

/* Returns the address of an exported global. A missing one marks the scan as damaged. */
uint64_t ompi_symbol(struct scan *scan, const char *name);

/* A walk along an opal_list_t. */
struct ompi_list {
    uint64_t sentinel;
    uint64_t item;
    struct list_guard guard;
};

struct ompi_list ompi_list_at(const struct scan *scan, uint64_t list);

/* Moves to the first or the next item. False at the end, and after damage. */
bool ompi_list_next(struct scan *scan, struct ompi_list *list);

/* Calls `visit` for each item of an opal_free_list_t, in use or not. */
void ompi_visit_pool(struct scan *scan, uint64_t pool, void (*visit)(struct scan *scan, uint64_t item));

/* Sets the tag. A negative tag belongs to a collective, so the entry is marked as internal. */
void ompi_set_tag(struct view_entry *entry, int tag);

/* Adds the first communicators to the view, and only saves the addresses of the rest, because a program may
 * have leaked tens of thousands. Returns false when MPI is not running. */
bool ompi_read_comms(struct scan *scan);

/* Reads the communicator now if it is still unread. That may move the other communicators in memory. */
struct view_comm *ompi_find_comm(struct scan *scan, uint32_t context);

/* Adds the communicators that are still unread, none of which has an entry. The rank may be running. */
void ompi_read_idle_comms(struct scan *scan);

/* The job id of this rank's world, and a process's rank in that world, or RECORD_NONE if it is in another. */
uint32_t ompi_own_job(struct scan *scan);
int ompi_world_rank(struct scan *scan, uint32_t own_job, uint64_t proc);

void ob1_read_sends(struct scan *scan);

/* Adds every communicator that has a receive or an unexpected message, and perhaps others. */
void ob1_read_active_comms(struct scan *scan);

/* ob1's state for one peer of a communicator, or 0 before their first message. */
uint64_t ob1_peer(struct scan *scan, const struct view_comm *comm, int local_peer);

/* Reads the members that send and receive requests have in common. */
struct view_entry ob1_describe_request(struct scan *scan, uint64_t request);
