#include "mqs_host/vendor_quirks.h"

/* The selected component is a struct that starts with a few versions and names, its own among them. */
static bool open_mpi_uses_ob1(struct process *process)
{
    uint64_t address;
    char start[128];
    return process_find_symbol(process, "mca_pml_base_selected_component", &address) &&
           process_read(process, address, start, sizeof start) &&
           memmem(start, sizeof start, "ob1", sizeof "ob1");
}

static bool mpich_has_ch4(struct process *process)
{
    uint64_t address;
    return process_find_symbol(process, "MPIDI_global", &address);
}

const char *quirks_unusable_reason(const struct session *session)
{
    if (session->dll->vendor == VENDOR_OPEN_MPI && !open_mpi_uses_ob1(session->rank.image.process))
        return "Open MPI's DLL sees only the queues of pml ob1, and this rank uses another, such as UCX";
    if (session->dll->vendor == VENDOR_MPICH && mpich_has_ch4(session->rank.image.process))
        return "MPICH's DLL does not see the queues that ch4 leaves to UCX or libfabric";
    return NULL;
}

const char *quirks_partial_reason(const struct dll *dll, int op_class)
{
    bool mpich_sends = dll->vendor == VENDOR_MPICH && op_class == mqs_pending_sends;
    return mpich_sends ? "MPICH's DLL leaves out blocking sends" : NULL;
}

uint32_t quirks_fix_operation(const struct dll *dll, mqs_pending_operation *operation)
{
    /* Vendors do not sign-extend the ints that they fetch. */
    operation->desired_local_rank = (int)operation->desired_local_rank;
    operation->desired_global_rank = (int)operation->desired_global_rank;
    operation->desired_tag = (int)operation->desired_tag;
    if (dll->vendor != VENDOR_MPICH)
        return 0;
    enum { MPICH_ANY_SOURCE_AS_READ = (uint16_t)-2 };
    if (operation->desired_local_rank == MPICH_ANY_SOURCE_AS_READ)
        operation->desired_local_rank = MQS_INVALID_PROCESS;
    operation->desired_global_rank = MQS_INVALID_PROCESS;
    operation->status = mqs_st_pending; /* it reads this through an offset that it never sets */
    return MQSX_BYTES_UNREAD; /* it counts elements, of an unknown type */
}
