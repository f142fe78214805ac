/* The watcher process: `mpiwhy watch`, or the child that the starter runs under `mpiwhy run`. */
#pragma once

#include "cluster/live_job.h"
#include "watch/options.h"

/* Fails if the file of --save or --events cannot be written, which is better known before the job hangs. */
bool watch_check_files(const struct watch_options *options, GError **error);

/* Call this first, since finding the job can take long, and SIGUSR1 would kill the process meanwhile. */
bool watch_prepare(const struct watch_options *options, GError **error);

/* Gives the process time to start its ranks, so that `mpiexec ... & mpiwhy watch $!` works. */
struct live_job *watch_wait_for_job(pid_t pid, const struct remote_options *remote, GError **error);

/* Takes ownership of `live_job`, which is NULL under `mpiwhy run`. Returns only if the watch cannot begin. */
void watch_main(const struct watch_options *options, struct live_job *live_job, GError **error);
