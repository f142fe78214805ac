/* Reads a thrown C++ object, as libstdc++ and libc++abi lay it out. An exception is named by the address of
 * its _Unwind_Exception, which lies between the run-time's header and the object. */
#pragma once

#include "target/process.h"

struct cxx_exception {
    uint64_t object, type; /* the addresses of what was thrown, and of its std::type_info */
    int32_t handler_count;
    uint64_t handler_frame; /* where on the stack the unwinder has found a handler for it */
};

/* Fails unless there is a C++ exception at that address that has not been freed. */
bool cxx_object_read(struct process *process, uint64_t address, struct cxx_exception *ret);

/* The same for the address of a header. */
bool cxx_object_read_header(struct process *process, uint64_t header, struct cxx_exception *ret);

/* These return interned text, or NULL. A message is that of a std::runtime_error, a std::logic_error, or a
 * string that was thrown. */
const char *cxx_object_type_name(struct process *process, const struct cxx_exception *exception);
const char *cxx_object_message(struct process *process, const struct cxx_exception *exception);
