# The code that reads an MPI library's own queues. Besides the DLL, the learner and mpiwhy link it too.
noinst_LTLIBRARIES = libqueues.la
libqueues_la_CFLAGS = $(LIBC_ONLY_CFLAGS)
libqueues_la_SOURCES = \
	mqd/layout_cache.c mqd/layout_cache.h \
	mqd/count_sums.h \
	mqd/counts.h \
	mqd/debugger.c mqd/debugger.h \
	mqd/layout.c mqd/layout.h \
	mqd/layout_items.h \
	mqd/layout_key.c mqd/layout_key.h \
	mqd/mpi_library.c mqd/mpi_library.h \
	mqd/list_guard.h \
	mqd/map.c mqd/map.h \
	mqd/merge_views.c mqd/merge_views.h \
	mqd/scan.c mqd/scan.h \
	mqd/source_table.c mqd/source_table.h \
	mqd/sources.def \
	mqd/sources/ch3.c \
	mqd/sources/ch4.c \
	mqd/sources/ch4_ucx.c \
	mqd/sources/mpich.c mqd/sources/mpich.h \
	mqd/sources/mpich_comms.c \
	mqd/sources/mpich_groups.c \
	mqd/sources/mpich_layout.h \
	mqd/sources/mpich_objects.c \
	mqd/sources/mpich_requests.c \
	mqd/sources/ob1.c \
	mqd/sources/ob1_active_comms.c \
	mqd/sources/ob1_sends.c \
	mqd/sources/ompi.c mqd/sources/ompi.h \
	mqd/sources/ompi_comms.c \
	mqd/sources/ompi_layout.h \
	mqd/sources/ompi_pool.c \
	mqd/sources/ompi_ucx.c \
	mqd/sources/ucx.c mqd/sources/ucx.h \
	mqd/sources/ucx_layout.h \
	mqd/vector.c mqd/vector.h \
	mqd/view.c mqd/view.h
SHIM_LIBS += libqueues.la

pkglib_LTLIBRARIES += libmpiwhy-mqd.la
libmpiwhy_mqd_la_CFLAGS = $(LIBC_ONLY_CFLAGS)
libmpiwhy_mqd_la_LDFLAGS = $(LIBC_ONLY_LDFLAGS)
libmpiwhy_mqd_la_LIBADD = libqueues.la
libmpiwhy_mqd_la_SOURCES = \
	mqd/entry_points.c \
	mqd/journal.h \
	mqd/mqs.h \
	mqd/mqsx.h \
	mqd/prefetch.c mqd/prefetch.h \
	mqd/record.h \
	mqd/sources/recorder.c mqd/sources/recorder.h \
	mqd/sources/recorder_contexts.c mqd/sources/recorder_contexts.h \
	mqd/sources/recorder_counts.c mqd/sources/recorder_counts.h \
	mqd/sources/recorder_layout.c mqd/sources/recorder_layout.h \
	mqd/sources/recorder_loops.c mqd/sources/recorder_loops.h \
	mqd/sources/recorder_reader.h \
	mqd/sources/recorder_replay.c mqd/sources/recorder_replay.h \
	mqd/sources/recorder_timing.c mqd/sources/recorder_timing.h \
	mqd/sources/recorder_view.c

nobase_pkginclude_HEADERS = mqd/counts.h mqd/mqs.h mqd/mqsx.h mqd/record.h mqd/sources.def
