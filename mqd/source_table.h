/* A queue source is one place where an MPI library keeps its queues. sources.def lists them. */
#pragma once

#include "mqd/scan.h"

/* A reader is called after the communicators have been added to the view. */
struct source_reader {
    bool (*can_read)(const struct layout *layout);
    void (*read)(struct scan *scan);
};

/* A source leaves out the members that do not apply to it. */
struct queue_source {
    /* Under MPICH, every source that the layout allows is read: devices first, then network modules. */
    struct source_reader device, netmod;

    /* Under Open MPI, only the source of the selected pml is read. PML_NAME sets the two strings. */
    struct source_reader pml;
    const char *pml_component, *pml_setting;

    /* For queues in a library other than MPI's. The first three are shell patterns. */
    const char *library; /* its file name, up to ".so" */
    const char *helper_libraries; /* others that define types which the layout items need */
    const char *settings; /* the environment variables that can change its layout */
    const char *anchor; /* a symbol by which the library is found in a rank */
};

#define OMPI_PML_SETTING "OMPI_MCA_pml="
#define PML_NAME(name) .pml_component = "mca_pml_" name "_component", .pml_setting = (OMPI_PML_SETTING name)

#define MQSX_SOURCE(constant, bit, name, items, source) extern const struct queue_source source;
#include "mqd/sources.def"
#undef MQSX_SOURCE

/* The sources in the order of their bits, and then NULL. */
extern const struct queue_source *const source_table[];

#define FOR_EACH_SOURCE(source) \
    for (const struct queue_source *const *row_ = source_table, *(source); ((source) = *row_); row_++)
