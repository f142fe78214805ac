libmpiwhy_a_SOURCES += \
	debugger-shim/cluster/agent_connection.c debugger-shim/cluster/agent_connection.h \
	debugger-shim/cluster/agent_main.c debugger-shim/cluster/agent_main.h \
	debugger-shim/cluster/agent_mpir.c debugger-shim/cluster/agent_mpir.h \
	debugger-shim/cluster/agent_pool.c debugger-shim/cluster/agent_pool.h \
	debugger-shim/cluster/agent_requests.c debugger-shim/cluster/agent_requests.h \
	debugger-shim/cluster/child_pipes.c debugger-shim/cluster/child_pipes.h \
	debugger-shim/cluster/framing.c debugger-shim/cluster/framing.h \
	debugger-shim/cluster/live_job.c debugger-shim/cluster/live_job.h \
	debugger-shim/cluster/local_ranks.c debugger-shim/cluster/local_ranks.h \
	debugger-shim/cluster/mpir_proxy.c debugger-shim/cluster/mpir_proxy.h \
	debugger-shim/cluster/multinode.c debugger-shim/cluster/multinode.h \
	debugger-shim/cluster/node_reply.c debugger-shim/cluster/node_reply.h \
	debugger-shim/cluster/node_set.c debugger-shim/cluster/node_set.h \
	debugger-shim/cluster/proctable_merge.c debugger-shim/cluster/proctable_merge.h \
	debugger-shim/cluster/remote_options.h \
	debugger-shim/cluster/resolve_job_key.c debugger-shim/cluster/resolve_job_key.h \
	debugger-shim/cluster/snapshot_merge.c debugger-shim/cluster/snapshot_merge.h \
	debugger-shim/cluster/transport.c debugger-shim/cluster/transport.h
