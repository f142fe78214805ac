/* Reads the queues of Open MPI, which are kept by the point-to-point layer (pml) that the job selected. */
#include "mqd/mpi_library.h"

#include "mqd/sources/ompi.h"

#include <string.h>

/* A component starts with its versions and names, which fit well within this. */
enum { COMPONENT_PREFIX_BYTES = 128 };

static bool read_component(const struct debuggee *debuggee, const char *name, char *ret)
{
    uint64_t address;
    return debuggee_symbol(debuggee, name, &address) &&
           debuggee_read(debuggee, address, ret, COMPONENT_PREFIX_BYTES);
}

/* Open MPI keeps a copy of the selected component, so this needs no layout. False if there is none yet. */
static bool read_selected_component(const struct debuggee *debuggee, char *ret)
{
    static const char zeroes[COMPONENT_PREFIX_BYTES];
    return read_component(debuggee, "mca_pml_base_selected_component", ret) &&
           memcmp(ret, zeroes, sizeof zeroes) != 0;
}

const struct queue_source *ompi_selected_pml(const struct debuggee *debuggee)
{
    char selected[COMPONENT_PREFIX_BYTES], candidate[COMPONENT_PREFIX_BYTES];
    if (read_selected_component(debuggee, selected))
        FOR_EACH_SOURCE (source)
            if (source->pml_component && read_component(debuggee, source->pml_component, candidate) &&
                memcmp(selected, candidate, sizeof selected) == 0)
                return source;
    return NULL;
}

/* This is true for an unknown pml, since no layout would help. read_queues then gives the reason. */
static bool can_read(const struct layout *layout, const struct debuggee *debuggee)
{
    const struct queue_source *source = ompi_selected_pml(debuggee);
    return !source ||
           (layout_has(layout, OMPI_TABLE_SIZE, OMPI_ITEM_PREVIOUS) && source->pml.can_read(layout));
}

static const char partitioned[] = "Open MPI keeps partitioned operations apart, where they cannot be read";

static void check_partitioned_send(struct scan *scan, uint64_t request)
{
    if (scan_int(scan, request, OB1_REQUEST_STATE) != OB1_STATE_FREE)
        scan_mark_partial(scan, mqs_pending_sends, partitioned);
}

static void check_partitioned_receive(struct scan *scan, uint64_t request)
{
    if (scan_int(scan, request, OB1_REQUEST_STATE) != OB1_STATE_FREE)
        scan_mark_partial(scan, mqs_pending_receives, partitioned);
}

/* Version 5 has these pools. They cannot be walked if it has no component for partitioned operations. */
static void check_partitioned(struct scan *scan)
{
    uint64_t sends, receives;
    if (!scan->layout->known[OB1_REQUEST_STATE] ||
        !layout_has(scan->layout, OMPI_OBJECT_CLASS, OMPI_POOL_CHUNKS) ||
        !debuggee_symbol(scan->debuggee, "mca_part_base_psend_requests", &sends) ||
        !debuggee_symbol(scan->debuggee, "mca_part_base_precv_requests", &receives))
        return;
    ompi_visit_pool(scan, sends, check_partitioned_send);
    ompi_visit_pool(scan, receives, check_partitioned_receive);
    scan->damaged = false;
}

static void read_queues(struct scan *scan)
{
    const struct queue_source *source = ompi_selected_pml(scan->debuggee);
    char component[COMPONENT_PREFIX_BYTES];
    if (!source && read_selected_component(scan->debuggee, component)) {
        scan_mark_unknown(scan, EVERY_CLASS,
                          "Open MPI runs on a pml other than ob1 and ucx, or has unloaded it; "
                          "start the job with `mpiwhy run`, or with `--mca pml ob1`");
    } else if (source && !can_read(scan->layout, scan->debuggee)) {
        scan_mark_unknown(scan, EVERY_CLASS,
                          "the rank was still in MPI_Init when it was first read; try again");
    } else if (scan_end_comms(scan, source && ompi_read_comms(scan)) && source) {
        source->pml.read(scan);
        check_partitioned(scan);
    }
}

const struct mpi_family ompi_family = { "ompi_mpi_communicators", can_read, read_queues,
                                        ompi_read_idle_comms };

uint64_t ompi_symbol(struct scan *scan, const char *name)
{
    uint64_t address = 0;
    scan->damaged |= !debuggee_symbol(scan->debuggee, name, &address);
    return address;
}

struct ompi_list ompi_list_at(const struct scan *scan, uint64_t list)
{
    uint64_t sentinel = list + scan_item(scan, OMPI_LIST_SENTINEL);
    return (struct ompi_list){ .sentinel = sentinel, .item = sentinel };
}

bool ompi_list_next(struct scan *scan, struct ompi_list *list)
{
    uint64_t previous = list->item;
    list->item = scan_word(scan, previous, OMPI_ITEM_NEXT);
    scan->damaged |= scan_word(scan, list->item, OMPI_ITEM_PREVIOUS) != previous;
    return list->item != list->sentinel && scan_step(scan, &list->guard, list->item);
}

void ompi_set_tag(struct view_entry *entry, int tag)
{
    entry->tag = tag == OMPI_ANY ? RECORD_ANY : tag;
    if (tag < OMPI_ANY)
        entry->detail.flags |= MQSX_INTERNAL;
}
