EXTRA_PROGRAMS += bench/simulated_cluster
bench_simulated_cluster_LDADD = $(SHIM_LIBS)
bench_simulated_cluster_SOURCES = $(HALO_JOB) bench/simulated_cluster.c

.PHONY: bench
bench: all
	@$(MAKE) $(AM_MAKEFLAGS) bench/simulated_cluster
	@PYTHONDONTWRITEBYTECODE=1 python3 $(srcdir)/bench/main.py --build . $(BENCH_FLAGS)
