/* Which of a great many communicators can have entries in ob1's lists. Every receive and every unexpected
 * message comes from a pool, so only a blocked MPI_Probe, whose request lies on the stack, is overlooked. */
#include "mqd/sources/ompi.h"

/* A communicator's lists are scattered over the heap, and take about as long to read as this many items. */
enum { ITEMS_PER_COMM = 8 };

static void find_comm_of_receive(struct look *look, uint64_t request)
{
    if (look_int(look, request, OB1_REQUEST_STATE) != OB1_STATE_FREE)
        ompi_find_comm(look, look_int(look, look_word(look, request, OB1_REQUEST_COMM), OMPI_COMM_INDEX));
}

/* One that was never used holds whatever the heap did. */
static bool has_usual_header(struct look *look, uint64_t fragment)
{
    uint8_t kind = 0;
    target_read(look->target,
                look_word(look, fragment, OB1_FRAGMENT_START) + look_fact(look, OB1_HEADER_KIND), &kind,
                sizeof kind);
    return kind >= OB1_HEADER_EAGER && kind <= OB1_HEADER_OFFER;
}

/* A fragment that is not in use names some communicator for nothing, which does no harm. */
static void find_comm_of_fragment(struct look *look, uint64_t fragment)
{
    uint64_t header = fragment + look_fact(look, OB1_FRAGMENT_HEADER);
    ompi_find_comm(look, look_short(look, header, OB1_HEADER_CONTEXT));
    /* A message that came before its session's communicator was made names it in another way. */
    if ((uint8_t)look_short(look, header, OB1_HEADER_KIND) == OB1_HEADER_LONG_ID &&
        has_usual_header(look, fragment))
        look->damaged = true;
}

/* False if the pools cannot tell, or would take longer than the communicators. */
static bool find_comms_in_pools(struct look *look)
{
    if (!layout_has(look->layout, OMPI_OBJECT_CLASS, OB1_HEADER_CONTEXT))
        return false;
    uint64_t receives = ompi_symbol(look, "mca_pml_base_recv_requests");
    uint64_t fragments = ompi_symbol(look, "mca_pml_ob1") + look_fact(look, OB1_FRAGMENT_POOL);
    if (look_word(look, receives, OMPI_POOL_ITEMS) + look_word(look, fragments, OMPI_POOL_ITEMS) >
        ITEMS_PER_COMM * look->view->unread_comms.count)
        return false;
    ompi_visit_pool(look, receives, find_comm_of_receive);
    ompi_visit_pool(look, fragments, find_comm_of_fragment);
    return !look->damaged;
}

void ob1_read_busy_comms(struct look *look)
{
    if (look->view->unread_comms.count == 0 || find_comms_in_pools(look))
        return;
    look->damaged = false; /* the communicators' own lists decide that */
    for (uint32_t index = 0; index < look->view->unread_comms.count && !look->damaged; index++)
        ompi_find_comm(look, index);
}
