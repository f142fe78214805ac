libmpiwhy_a_SOURCES += \
	debugger-shim/diagnose/cause_search.c debugger-shim/diagnose/cause_search.h \
	debugger-shim/diagnose/collective_proof.c debugger-shim/diagnose/collective_proof.h \
	debugger-shim/diagnose/collectives.c debugger-shim/diagnose/collectives.h \
	debugger-shim/diagnose/context_index.c debugger-shim/diagnose/context_index.h \
	debugger-shim/diagnose/deadlock.c debugger-shim/diagnose/deadlock.h \
	debugger-shim/diagnose/first_error.c debugger-shim/diagnose/first_error.h \
	debugger-shim/diagnose/infer_tags.c debugger-shim/diagnose/infer_tags.h \
	debugger-shim/diagnose/deps_from_stack.c debugger-shim/diagnose/deps_from_stack.h \
	debugger-shim/diagnose/deps_recorded.c debugger-shim/diagnose/deps_recorded.h \
	debugger-shim/diagnose/diagnose.c debugger-shim/diagnose/diagnose.h \
	debugger-shim/diagnose/infer_queues.c debugger-shim/diagnose/infer_queues.h \
	debugger-shim/diagnose/finding.h \
	debugger-shim/diagnose/graph.c debugger-shim/diagnose/graph.h \
	debugger-shim/diagnose/library_collectives.c debugger-shim/diagnose/library_collectives.h \
	debugger-shim/diagnose/listed_matches.c debugger-shim/diagnose/listed_matches.h \
	debugger-shim/diagnose/locks.c debugger-shim/diagnose/locks.h \
	debugger-shim/diagnose/match.c debugger-shim/diagnose/match.h \
	debugger-shim/diagnose/network.c debugger-shim/diagnose/network.h \
	debugger-shim/diagnose/private_comms.c debugger-shim/diagnose/private_comms.h \
	debugger-shim/diagnose/python_pool.c debugger-shim/diagnose/python_pool.h \
	debugger-shim/diagnose/threads.c debugger-shim/diagnose/threads.h \
	debugger-shim/diagnose/unreceived.c debugger-shim/diagnose/unreceived.h \
	debugger-shim/diagnose/wait_graph.c debugger-shim/diagnose/wait_graph.h \
	debugger-shim/diagnose/wait_state.c debugger-shim/diagnose/wait_state.h
