EXTRA_PROGRAMS = bench/simulated_cluster
check_SCRIPTS = $(EXTRA_PROGRAMS)
CLEANFILES += $(EXTRA_PROGRAMS)
bench_simulated_cluster_LDADD = $(SHIM_LIBS)
bench_simulated_cluster_SOURCES = $(HALO_JOB) bench/simulated_cluster.c

.PHONY: bench
bench: all $(EXTRA_PROGRAMS)
	@PYTHONDONTWRITEBYTECODE=1 python3 $(srcdir)/bench/main.py --build . $(BENCH_FLAGS)
