libmpiwhy_a_SOURCES += \
	debugger-shim/causes/causes.def \
	debugger-shim/causes/collective_mismatch.c \
	debugger-shim/causes/count_mismatch.c \
	debugger-shim/causes/envelope_mismatch.c \
	debugger-shim/causes/inside_mpi.c \
	debugger-shim/causes/leftover_process.c \
	debugger-shim/causes/out_of_step.c \
	debugger-shim/causes/main_thread_outside.c \
	debugger-shim/causes/outside_mpi.c \
	debugger-shim/causes/null_peer.c \
	debugger-shim/causes/partition_not_ready.c \
	debugger-shim/causes/probed_not_received.c \
	debugger-shim/causes/rank_exited.c \
	debugger-shim/causes/rank_finalized.c \
	debugger-shim/causes/rma_sync.c \
	debugger-shim/causes/skipped_call.c \
	debugger-shim/causes/skipped_fence.c \
	debugger-shim/causes/unanswered_connection.c \
	debugger-shim/causes/unreadable.c \
	debugger-shim/causes/wrong_launcher.c \
	debugger-shim/causes/unreceived_at_finalize.c \
	debugger-shim/causes/wait_cycle.c
