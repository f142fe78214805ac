/* Reads the call paths that the recorder has kept into the ranks' histories. The recorder only appends to
 * them, so they are read after the rank has been resumed. */
#pragma once

#include "collect/paths/path_source.h"
#include "collect/symbolize.h"

/* Serves the ranks of one snapshot. */
struct path_reader;

struct path_reader *path_reader_new(struct symbolizer *symbolizer, struct snapshot *snapshot);
void path_reader_free(struct path_reader *reader);
DEFINE_SCOPED(path_reader)

/* The rank's contexts must already have the snapshot's ids. What cannot be read is left out. */
void read_paths(struct path_reader *reader, const struct path_source *source, int world, struct rank *rank);

/* Gives the calls of the rank's loop their paths. It serves a progress check, which reads no other paths. */
void read_paths_of_loop(struct path_reader *reader, struct process *process, struct rank *rank);
