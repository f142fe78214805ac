/* Turns a live process's addresses into a snapshot's places, looking each up once for the whole job. */
#pragma once

#include "snapshot/snapshot.h"
#include "target/process_sample.h"

struct symbolizer;

struct symbolizer *symbolizer_new(struct snapshot *snapshot);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_SCOPED(symbolizer)

const struct stack *symbolize_stack(struct symbolizer *symbolizer, struct process *process,
                                    const struct thread_copy *copy);

/* From a return address to an index into the places; 0 stays 0. */
uint64_t symbolize_call_site(struct symbolizer *symbolizer, struct process *process, uint64_t return_address);
