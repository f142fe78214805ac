libmpiwhy_a_SOURCES += \
	debugger-shim/learn/learn.c debugger-shim/learn/learn.h \
	debugger-shim/learn/learner.c debugger-shim/learn/learner.h \
	debugger-shim/learn/process_target.c debugger-shim/learn/process_target.h

# It exports its own ucp_*, shm_* and bind functions, so that the MPI library calls those.
pkglibexec_PROGRAMS += mpiwhy-learner
mpiwhy_learner_CFLAGS = -std=gnu11 $(WARNING_CFLAGS)
mpiwhy_learner_LDFLAGS = -Wl,--export-dynamic-symbol='ucp_*',--export-dynamic-symbol='shm_*',--export-dynamic-symbol=bind
mpiwhy_learner_LDADD = libqueues.la
mpiwhy_learner_SOURCES = \
	debugger-shim/learn/probe/check.c \
	debugger-shim/learn/probe/isolation.c debugger-shim/learn/probe/isolation.h \
	debugger-shim/learn/probe/main.c debugger-shim/learn/probe/probe.h \
	debugger-shim/learn/probe/mpich.c debugger-shim/learn/probe/mpich.h \
	debugger-shim/learn/probe/mpich_comms.c debugger-shim/learn/probe/mpich_requests.c \
	debugger-shim/learn/probe/naps.c debugger-shim/learn/probe/naps.h \
	debugger-shim/learn/probe/ob1_queues.c debugger-shim/learn/probe/ob1_requests.c \
	debugger-shim/learn/probe/ompi.c debugger-shim/learn/probe/ompi.h \
	debugger-shim/learn/probe/ompi_comms.c \
	debugger-shim/learn/probe/ranks.c debugger-shim/learn/probe/ranks.h \
	debugger-shim/learn/probe/scene.c debugger-shim/learn/probe/scene.h \
	debugger-shim/learn/probe/search.c debugger-shim/learn/probe/search.h \
	debugger-shim/learn/probe/self.c debugger-shim/learn/probe/self.h \
	debugger-shim/learn/probe/ucx.c debugger-shim/learn/probe/ucx.h \
	debugger-shim/learn/probe/ucx_arrivals.c debugger-shim/learn/probe/ucx_calls.c
