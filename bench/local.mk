# Programs of our own that some trial needs. They belong in EXTRA_PROGRAMS too.
BENCH_NEEDS =

.PHONY: bench
bench: all $(BENCH_NEEDS)
	@PYTHONDONTWRITEBYTECODE=1 python3 $(srcdir)/bench/main.py --build . $(BENCH_FLAGS)
