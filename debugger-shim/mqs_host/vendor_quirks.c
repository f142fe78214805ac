#include "mqs_host/vendor_quirks.h"

#include "mqd/sources/ompi.h"

enum dll_vendor quirks_find_vendor(const char *version)
{
    if (version && g_str_has_prefix(version, "Open MPI"))
        return VENDOR_OPEN_MPI;
    return version && strstr(version, "MPICH") ? VENDOR_MPICH : VENDOR_OTHER;
}

unsigned quirks_missing_classes(const char *path)
{
    return strstr(path, "/libompi_dbg_msgq.") ? 1U << mqs_unexpected_messages : 0;
}

const char *quirks_unusable_reason(struct session *session)
{
    struct debuggee rank = { &session->rank, &session->rank.image, &process_callbacks, &image_callbacks };
    uint64_t address;
    if (session->dll->vendor == VENDOR_OPEN_MPI && ompi_selected_pml(&rank) != &ob1_source)
        return "Open MPI's DLL sees only the queues of pml ob1, and this rank uses another, such as UCX";
    if (session->dll->vendor == VENDOR_MPICH && debuggee_symbol(&rank, "MPIDI_global", &address))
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
