#include "learn/learner/ompi.h"

#include <malloc.h>
#include <stdlib.h>

enum { MODULE_BYTES = 512 };

uint64_t ompi_global(const char *name)
{
    return (uint64_t)self_required_symbol(name);
}

uint64_t ompi_size_of(uint64_t object)
{
    return malloc_usable_size((void *)object);
}

bool ompi_is_a(uint64_t object, uint64_t class_address)
{
    return peek_word(object + value_of(OMPI_OBJECT_CLASS)) == class_address;
}

uint64_t ompi_first_item(uint64_t list)
{
    struct scan *scan = scan_self();
    struct ompi_list items = ompi_list_at(scan, list);
    return ompi_list_next(scan, &items) ? items.item : 0;
}

/* The one rank needs no daemon and no network, and the fewer plug-ins it opens the sooner it is done. */
static void prepare(void)
{
    static const char *const settings[][2] = {
        { "OMPI_MCA_ess_singleton_isolated", "1" }, { "OMPI_MCA_btl", "self" },
        { "OMPI_MCA_coll", "basic,libnbc,self" },   { "OMPI_MCA_osc", "sm" },
        { "OMPI_MCA_pml_ucx_tls", "any" },          { "OMPI_MCA_pml_ucx_devices", "any" },
    };
    setenv("OMPI_MCA_pml", "ob1", 0);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
    mpi = (struct mpi_constants){ ompi_global("ompi_mpi_comm_world"), ompi_global("ompi_mpi_comm_self"),
                                  ompi_global("ompi_mpi_byte"), OMPI_ANY, OMPI_ANY };
}

static void learn_ucx_pointers(const struct test_pattern *pattern, uint64_t worker)
{
    struct offset_search root = search_words(MODULE_BYTES);
    search_value(&root, ompi_global("ompi_pml_ucx"), worker);
    learn_unique(OMPI_UCX_WORKER, &root);
    uint64_t proc = peek_word(ompi_global("ompi_proc_local_proc"));
    struct offset_search endpoint = search_words(ompi_size_of(proc));
    FOR_EACH_OPERATION (pattern, operation)
        if (operation->posted.endpoint)
            search_value(&endpoint, proc, operation->posted.endpoint);
    if (learn_if_unique(OMPI_PROC_ENDPOINTS, &endpoint))
        learn_value(OMPI_PROC_ENDPOINTS_END, value_of(OMPI_PROC_ENDPOINTS) + WORD);
}

static void learn(const struct test_pattern *pattern)
{
    learn_ompi_comms(pattern);
    uint64_t worker = learn_ucx(pattern);
    if (worker) {
        learn_ucx_pointers(pattern, worker);
    } else {
        learn_ob1_requests(pattern);
        learn_ob1_queues(pattern);
    }
}

const struct family_learner ompi_learner = { &ompi_family, 1, prepare, learn };
