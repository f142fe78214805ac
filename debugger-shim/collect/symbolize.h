/* Turns a live process's addresses into a snapshot's places, looking each up once for the whole job. */
#pragma once

#include "snapshot/snapshot.h"
#include "target/process_sample.h"

struct placer;

struct placer *placer_new(struct snapshot *snapshot);
void placer_free(struct placer *placer);
DEFINE_SCOPED(placer)

const struct stack *placer_stack(struct placer *placer, struct process *process,
                                 const struct thread_copy *copy);

/* From a return address to an index into the places; 0 stays 0. */
uint64_t placer_site(struct placer *placer, struct process *process, uint64_t return_address);
