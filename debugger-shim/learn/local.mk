libmpiwhy_a_SOURCES += \
	debugger-shim/learn/learn.c debugger-shim/learn/learn.h \
	debugger-shim/learn/run_learner.c debugger-shim/learn/run_learner.h

# The learner exports its own ucp_*, shm_* and bind functions, so that the MPI library calls those.
pkglibexec_PROGRAMS += mpiwhy-learner
mpiwhy_learner_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)
mpiwhy_learner_LDFLAGS = -Wl,--export-dynamic-symbol='ucp_*',--export-dynamic-symbol='shm_*',--export-dynamic-symbol=bind
mpiwhy_learner_LDADD = libqueues.la
mpiwhy_learner_SOURCES = \
	debugger-shim/learn/learner/verify_layout.c \
	debugger-shim/learn/learner/learner.h \
	debugger-shim/learn/learner/no_network.c debugger-shim/learn/learner/no_network.h \
	debugger-shim/learn/learner/main.c \
	debugger-shim/learn/learner/mpich.c debugger-shim/learn/learner/mpich.h \
	debugger-shim/learn/learner/mpich_comms.c \
	debugger-shim/learn/learner/mpich_requests.c \
	debugger-shim/learn/learner/no_spin.c debugger-shim/learn/learner/no_spin.h \
	debugger-shim/learn/learner/ob1_queues.c \
	debugger-shim/learn/learner/ob1_requests.c \
	debugger-shim/learn/learner/offset_search.c debugger-shim/learn/learner/offset_search.h \
	debugger-shim/learn/learner/ompi.c debugger-shim/learn/learner/ompi.h \
	debugger-shim/learn/learner/ompi_comms.c \
	debugger-shim/learn/learner/pmi_server.c debugger-shim/learn/learner/pmi_server.h \
	debugger-shim/learn/learner/self_memory.c debugger-shim/learn/learner/self_memory.h \
	debugger-shim/learn/learner/test_pattern.c debugger-shim/learn/learner/test_pattern.h \
	debugger-shim/learn/learner/ucx.c debugger-shim/learn/learner/ucx.h \
	debugger-shim/learn/learner/ucx_intercept.c \
	debugger-shim/learn/learner/ucx_unexpected.c
