/* Loads a message-queue DLL into this process. */
#pragma once

#include "mqd/mqsx.h"

#include <glib.h>
#include <stdbool.h>

#define DLL_REQUIRED_ENTRY_POINTS(X) \
    X(mqs_version_string) \
    X(mqs_version_compatibility) \
    X(mqs_dll_taddr_width) \
    X(mqs_setup_basic_callbacks) \
    X(mqs_setup_image) \
    X(mqs_image_has_queues) \
    X(mqs_setup_process) \
    X(mqs_process_has_queues) \
    X(mqs_update_communicator_list) \
    X(mqs_setup_communicator_iterator) \
    X(mqs_get_communicator) \
    X(mqs_setup_operation_iterator) \
    X(mqs_next_operation) \
    X(mqs_next_communicator) \
    X(mqs_destroy_process_info) \
    X(mqs_destroy_image_info) \
    X(mqs_dll_error_string)

/* The standard requires the first of these, but MPICH's DLL lacks it. */
#define DLL_OPTIONAL_ENTRY_POINTS(X) \
    X(mqs_get_comm_group) \
    X(mqsx_prepare) \
    X(mqsx_read_ahead) \
    X(mqsx_copy) \
    X(mqsx_show_internal) \
    X(mqsx_show_partial) \
    X(mqsx_get_entry) \
    X(mqsx_queue_gap) \
    X(mqsx_get_row) \
    X(mqsx_record_gap) \
    X(mqsx_update_pulse) \
    X(mqsx_update_record)

enum dll_vendor { VENDOR_OTHER, VENDOR_MPICH, VENDOR_OPEN_MPI };

struct dll {
    const char *path; /* interned */
    enum dll_vendor vendor;
    bool has_all_entry_points; /* the optional ones too */
#define DLL_MEMBER(name) __typeof__(&(name)) name; /* NOLINT(bugprone-macro-parentheses): it declares */
    DLL_REQUIRED_ENTRY_POINTS(DLL_MEMBER)
    DLL_OPTIONAL_ENTRY_POINTS(DLL_MEMBER)
#undef DLL_MEMBER
};

/* Loading runs the file's code. The DLL stays loaded, and the caller frees the struct with g_free. */
struct dll *dll_load(const char *path, GError **error);
