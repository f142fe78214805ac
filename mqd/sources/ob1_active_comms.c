/* Finds the communicators that have entries in ob1's lists, when there are too many to read them all. Every
 * receive and every unexpected message comes from a pool. Only a blocked MPI_Probe is missed, because its
 * request is on the stack. */
#include "mqd/sources/ompi.h"

/* A communicator's lists are scattered over the heap, and take about as long to read as this many pool
 * items. */
enum { ITEMS_PER_COMM = 8 };

static void find_comm_of_receive(struct scan *scan, uint64_t request)
{
    if (scan_int(scan, request, OB1_REQUEST_STATE) != OB1_STATE_FREE)
        ompi_find_comm(scan, scan_int(scan, scan_word(scan, request, OB1_REQUEST_COMM), OMPI_COMM_INDEX));
}

/* A fragment that was never used contains whatever was on the heap. */
static bool has_valid_header(struct scan *scan, uint64_t fragment)
{
    uint8_t kind = 0;
    debuggee_read(scan->debuggee,
                  scan_word(scan, fragment, OB1_FRAGMENT_START) + scan_item(scan, OB1_HEADER_KIND), &kind,
                  sizeof kind);
    return kind >= OB1_HEADER_EAGER && kind <= OB1_HEADER_RGET;
}

/* A fragment that is not in use adds some communicator needlessly, which does no harm. */
static void find_comm_of_fragment(struct scan *scan, uint64_t fragment)
{
    uint64_t header = fragment + scan_item(scan, OB1_FRAGMENT_HEADER);
    ompi_find_comm(scan, scan_short(scan, header, OB1_HEADER_CONTEXT));
    /* A message that arrived before its session's communicator was created names it by a long id instead. */
    if ((uint8_t)scan_short(scan, header, OB1_HEADER_KIND) == OB1_HEADER_LONG_ID &&
        has_valid_header(scan, fragment))
        scan->damaged = true;
}

/* Returns false if the pools give no answer, or would take longer to read than the communicators. */
static bool find_comms_in_pools(struct scan *scan)
{
    if (!layout_has(scan->layout, OMPI_OBJECT_CLASS, OB1_HEADER_CONTEXT))
        return false;
    uint64_t receives = ompi_symbol(scan, "mca_pml_base_recv_requests");
    uint64_t fragments = ompi_symbol(scan, "mca_pml_ob1") + scan_item(scan, OB1_FRAGMENT_POOL);
    if (scan_word(scan, receives, OMPI_POOL_COUNT) + scan_word(scan, fragments, OMPI_POOL_COUNT) >
        ITEMS_PER_COMM * scan->view->unread_comms.count)
        return false;
    ompi_visit_pool(scan, receives, find_comm_of_receive);
    ompi_visit_pool(scan, fragments, find_comm_of_fragment);
    return !scan->damaged;
}

void ob1_read_active_comms(struct scan *scan)
{
    if (scan->view->unread_comms.count == 0 || find_comms_in_pools(scan))
        return;
    scan->damaged = false; /* only the communicators' own lists decide whether there is damage */
    for (uint32_t index = 0; index < scan->view->unread_comms.count && !scan->damaged; index++)
        ompi_find_comm(scan, index);
}
