/* The text of a node in the class graph. It says only what is true of all ranks of the class. */
#pragma once

#include "report/format_waits.h"
#include "report/graph/class_graph.h"

struct class_label {
    const char *who; /* "ranks 0,2-63" */
    const char *what; /* "MPI_Recv from 0, tag 8" */
    const struct location *location; /* NULL when unknown, or not the same for all */
    const char *remark; /* may be NULL */
};

struct class_label label_of_class(struct formatter *fmt, const struct diagnosis *diagnosis,
                                  const struct class_graph *graph, guint class);
