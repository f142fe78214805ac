/* Words what a snapshot knows of the job's surroundings, for headlines, rows, notes and JSON alike. */
#pragma once

#include "report/format_waits.h"
#include "snapshot/environment.h"

#include <jansson.h>

/* "10.0.0.2 over eth0", or with `port`, "10.0.0.2 port 1024 over eth0". */
const char *fmt_connection_end(struct formatter *fmt, const struct connection *connection, bool port);

/* What follows "rank 0 has": "a TCP connection to ... that is still being made". */
const char *fmt_connection(struct formatter *fmt, const struct connection *connection);

/* "mpiexec", or "the launcher" if its name is unknown. */
const char *fmt_launcher(const struct formatter *fmt);

/* "process 123 (sleep)", with its node if the job has others. */
const char *fmt_leftover(struct formatter *fmt, const struct leftover *leftover);

/* What follows "rank 1 has", for a rank without a process: "been killed by SIGSEGV", "exited" or "ended". */
const char *fmt_ending(struct formatter *fmt, const struct rank *rank);

/* Returns the kills that may include this rank, or NULL. */
const struct oom_kills *rank_oom_kills(const struct snapshot *snapshot, const struct rank *rank);

/* Words those kills, or returns NULL. */
const char *fmt_oom_kills(struct formatter *fmt, const struct rank *rank);

/* Returns the value of the key "environment". */
json_t *environment_json(const struct snapshot *snapshot);
