EXTRA_PROGRAMS += bench/simulated_cluster
bench_simulated_cluster_LDADD = $(SHIM_LIBS)
bench_simulated_cluster_SOURCES = $(HALO_JOB) bench/simulated_cluster.c

EXTRA_PROGRAMS += bench/time_call_paths
bench_time_call_paths_CFLAGS = $(libmpiwhy_recorder_la_CFLAGS) -fPIC
bench_time_call_paths_LDADD =
bench_time_call_paths_SOURCES = bench/time_call_paths.c $(RECORDER_PATH_SOURCES) mpir/recorder/private_heap.c

.PHONY: bench
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) bench/simulated_cluster bench/time_call_paths
	@PYTHONDONTWRITEBYTECODE=1 python3 $(srcdir)/bench/main.py --build . $(BENCH_FLAGS)
