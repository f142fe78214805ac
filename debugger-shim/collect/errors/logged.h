/* Takes a rank's uncaught Python exception from a log, since nothing of it is left in a rank without the
 * recorder. docs/reference/errors.md says when a traceback counts as that rank's. */
#pragma once

#include "collect/errors/log_file.h"
#include "mpir/launchers/job.h"
#include "snapshot/snapshot.h"

/* Returns whether Python has exited on a rank for a reason that is not known. If not, no log need be read. */
bool logged_errors_are_wanted(const struct snapshot *snapshot);

/* Reads the files into which ranks of this node write their stderr themselves. */
void logged_errors_read_own(struct snapshot *snapshot, const struct job *job);

/* Reads the log of the whole job. The ranks must be in the launcher's order, which its prefixes follow. */
void logged_errors_read_shared(struct snapshot *snapshot, const struct job *job, const struct log_file *log);
