/* Answers questions about a job's ranks on one node: in an agent, and in-process for the node that asks. */
#pragma once

#include "cluster/agent_mpir.h"
#include "cluster/node_reply.h"
#include "collect/collect.h"

/* A verb, the job's key, and the verb's arguments. */
#define QUESTION_FORM "(ssv)"
/* What tells the machine from all others, its name, its account of the job, and the verb's result. */
#define ANSWER_FORM "(say" ACCOUNT_FORM "v)"

/* The process table's worlds, in order: the id (empty if no node may fill it), twin, number and size. */
#define LAYOUT_FORM "a(ayiii)"
#define LOOK_FORM "(" LAYOUT_FORM "ia(ii)aybt)"
#define SIGNAL_FORM "(" LAYOUT_FORM "i)"
#define POST_FORMS QUESTION_FORM ANSWER_FORM LOOK_FORM SIGNAL_FORM PORTER_QUESTION_TYPE PORTER_ANSWER_TYPE

/*
 * find                                      nothing
 * look    post_look_arguments()             a part, as in snapshot/wire.h (ay)
 * ranks   whether to read MPI libraries,    for each process, its pid and its struct mpi_rank (a(iii))
 *         and to trust (bb)
 * learn   whether to trust (b)              whether it worked, and the path or the error (bay)
 * signal  the layout and its number         why a rank could not be signalled (ay), or nothing
 * within  a Slurm job or step (s)           the keys of the MPI jobs in it, and a step of each (a(ss))
 * porter  as in cluster/agent_mpir.h              likewise
 */

struct post;

/* `launcher_pid` is 0 unless the job's launcher is known to run here. */
struct post *post_new(struct collector *collector, pid_t launcher_pid);
void post_free(struct post *post);
DEFINE_SCOPED(post)

GVariant *post_answer(struct post *post, GVariant *question);

/* Floating. */
GVariant *post_look_arguments(GVariant *layout, const struct collect_options *options);
