/* What the sources of Open MPI share. Its handles are the addresses of its objects. */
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

/* An exported global. A missing one damages the look. */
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

/* Sets the tag, and marks the negative ones, which collectives use. */
void ompi_set_tag(struct view_entry *entry, int tag);

/* Adds the first communicators to the view, and notes where the others lie: a program may have leaked tens of
 * thousands. False when there are none yet, or any more. */
bool ompi_read_comms(struct scan *scan);

/* Adds the communicator if it was only noted, which moves the others. */
struct view_comm *ompi_find_comm(struct scan *scan, uint32_t context);

/* Adds those that are still only noted, as no entry is on them. The rank may be running. */
void ompi_read_idle_comms(struct scan *scan);

/* The job of this rank's own world, and the rank there of a member of a group, or RECORD_NONE. */
uint32_t ompi_own_job(struct scan *scan);
int ompi_world_rank(struct scan *scan, uint32_t own_job, uint64_t proc);

void ob1_read_sends(struct scan *scan);

/* Adds every communicator that has a receive or an unexpected message, and perhaps others. */
void ob1_read_active_comms(struct scan *scan);

/* ob1's state for one peer of a communicator, or 0 before their first message. */
uint64_t ob1_peer(struct scan *scan, const struct view_comm *comm, int local_peer);

/* What sends and receives have in common. */
struct view_entry ob1_describe_request(struct scan *scan, uint64_t request);
