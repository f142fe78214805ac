/* The starter's child that finds, holds and releases the ranks of other nodes. See mpir/proxy_protocol.h. */
#pragma once

#include "cluster/live_job.h"

/* Serves the job of the process whose pid is `leader`, until the starter has gone. */
bool mpir_proxy_serve(const char *leader, const struct remote_options *remote, GError **error);
