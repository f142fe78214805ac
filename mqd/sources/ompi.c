/* The family of Open MPI, whose queues are kept by the point-to-point layer (pml) that the job chose. */
#include "mqd/mpi_library.h"

#include "mqd/sources/ompi.h"

#include <string.h>

/* A component starts with its versions and names, which fit well within this. */
enum { COMPONENT_PREFIX_BYTES = 128 };

static const char not_running[] = "the rank has not finished MPI_Init, or has left MPI_Finalize";

static const struct pml {
    const char *component, *setting;
    bool (*can_read)(const struct layout *layout);
    void (*read)(struct scan *scan);
} pmls[] = {
    { "mca_pml_ob1_component", OMPI_PML_SETTING "ob1", ob1_can_read, ob1_read },
    { "mca_pml_ucx_component", OMPI_PML_SETTING "ucx", ompi_ucx_can_read, ompi_ucx_read },
};

static bool read_component(const struct debuggee *debuggee, const char *name, char *ret)
{
    uint64_t address;
    return debuggee_symbol(debuggee, name, &address) &&
           debuggee_read(debuggee, address, ret, COMPONENT_PREFIX_BYTES);
}

/* Open MPI keeps a copy of the component that it chose, so this needs no layout. */
static const struct pml *chosen_pml(const struct debuggee *debuggee, const char **why_not)
{
    char chosen[COMPONENT_PREFIX_BYTES], candidate[COMPONENT_PREFIX_BYTES] = { 0 };
    *why_not = not_running;
    if (!read_component(debuggee, "mca_pml_base_selected_component", chosen) ||
        memcmp(chosen, candidate, sizeof chosen) == 0)
        return NULL;
    for (size_t i = 0; i < sizeof pmls / sizeof *pmls; i++)
        if (read_component(debuggee, pmls[i].component, candidate) &&
            memcmp(chosen, candidate, sizeof chosen) == 0)
            return &pmls[i];
    *why_not = "Open MPI runs on a pml other than ob1 and ucx, or has unloaded it; "
               "start the job with `mpiwhy run`, or with `--mca pml ob1`";
    return NULL;
}

const char *ompi_pml_setting(const struct debuggee *debuggee)
{
    const char *why_not;
    const struct pml *pml = chosen_pml(debuggee, &why_not);
    return pml ? pml->setting : NULL;
}

/* With no pml that we know, no layout would help, and reading says why. */
static bool can_read(const struct layout *layout, const struct debuggee *debuggee)
{
    const char *why_not;
    const struct pml *pml = chosen_pml(debuggee, &why_not);
    return !pml || (layout_has(layout, OMPI_TABLE_SIZE, OMPI_ITEM_PREVIOUS) && pml->can_read(layout));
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
    const char *why_not;
    const struct pml *pml = chosen_pml(scan->debuggee, &why_not);
    if (!pml) {
        scan_mark_unknown(scan, EVERY_CLASS, why_not);
    } else if (!can_read(scan->layout, scan->debuggee)) {
        scan_mark_unknown(scan, EVERY_CLASS,
                          "the rank was still in MPI_Init when it was first read; look again");
    } else if (!ompi_read_comms(scan) || scan->damaged) {
        scan_end_walk(scan, EVERY_CLASS);
        scan_mark_unknown(scan, EVERY_CLASS, not_running);
        view_clear_comms(scan->view);
    } else {
        pml->read(scan);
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
