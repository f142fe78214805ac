/* `mpiwhy mpir-proxy`: a child of mpiwhy-run that finds, holds and releases the ranks on other nodes for it.
 * mpir/proxy_protocol.h describes their messages. */
#pragma once

#include "cluster/live_job.h"

/* Serves the job of the process whose pid is `leader`, until mpiwhy-run has exited. */
bool mpir_proxy_serve(const char *leader, const struct remote_options *remote, GError **error);
