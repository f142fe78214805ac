# An ordinary build's fuzzers only replay files. They lie beside mpiwhy, so that they find the DLL as it does.
FUZZERS = fuzz-agents fuzz-errors fuzz-layout fuzz-log fuzz-memory fuzz-python fuzz-rankset fuzz-snapshot \
	fuzz-variables
EXTRA_PROGRAMS += $(FUZZERS)
EXTRA_LIBRARIES = tests/fuzz/libfuzz.a
CLEANFILES += $(EXTRA_LIBRARIES)
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/cores.c tests/fuzz/cores.h tests/fuzz/all_reports.c tests/fuzz/fuzz.h \
	tests/fuzz/intern.c tests/fuzz/replay.c
FUZZ_LIBS = tests/fuzz/libfuzz.a $(SHIM_LIBS)
FUZZ_LINK = -Wl,--wrap=g_intern_string,--wrap=g_intern_static_string,--undefined=__wrap_g_intern_string
DAMAGE_LINK = $(FUZZ_LINK) -Wl,--wrap=process_read,--wrap=process_read_word

fuzz_agents_SOURCES = tests/fuzz/agents.c
fuzz_agents_LDADD = $(FUZZ_LIBS)
fuzz_agents_LDFLAGS = $(FUZZ_LINK)
fuzz_errors_SOURCES = tests/fuzz/errors.c tests/fuzz/damage.c tests/fuzz/damage.h
fuzz_errors_LDADD = $(FUZZ_LIBS)
fuzz_errors_LDFLAGS = $(DAMAGE_LINK)
fuzz_layout_SOURCES = tests/fuzz/layout.c
fuzz_layout_LDADD = $(FUZZ_LIBS)
fuzz_layout_LDFLAGS = $(FUZZ_LINK)
fuzz_log_SOURCES = tests/fuzz/log.c
fuzz_log_LDADD = $(FUZZ_LIBS)
fuzz_log_LDFLAGS = $(FUZZ_LINK)
fuzz_memory_SOURCES = tests/fuzz/memory.c tests/fuzz/damage.c tests/fuzz/damage.h
fuzz_memory_LDADD = $(FUZZ_LIBS)
fuzz_memory_LDFLAGS = $(DAMAGE_LINK)
fuzz_python_SOURCES = tests/fuzz/python.c tests/fuzz/damage.c tests/fuzz/damage.h
fuzz_python_LDADD = $(FUZZ_LIBS)
fuzz_python_LDFLAGS = $(DAMAGE_LINK)
fuzz_rankset_SOURCES = tests/fuzz/rankset.c
fuzz_rankset_LDADD = $(FUZZ_LIBS)
fuzz_rankset_LDFLAGS = $(FUZZ_LINK)
fuzz_snapshot_SOURCES = tests/fuzz/snapshot.c
fuzz_snapshot_LDADD = $(FUZZ_LIBS)
fuzz_snapshot_LDFLAGS = $(FUZZ_LINK)
fuzz_variables_SOURCES = tests/fuzz/variables.c
fuzz_variables_LDADD = $(FUZZ_LIBS)
fuzz_variables_LDFLAGS = $(FUZZ_LINK) -Wl,--wrap=process_read

FUZZ_SECONDS = 600
FUZZ_CFLAGS = -g -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz fuzzers
fuzzers: $(FUZZERS)

# The sanitizers' runtime is in the program, so the DLL is linked without -z defs.
fuzz: all
	$(MAKE) $(EXTRA_PROGRAMS)
	mkdir -p fuzz
	test -f fuzz/Makefile || (cd fuzz && '$(abs_srcdir)/configure' --quiet CC=clang CFLAGS='$(FUZZ_CFLAGS)')
	$(MAKE) -C fuzz LIBC_ONLY_LDFLAGS='-module -shared -avoid-version' libmpiwhy-mqd.la
	$(MAKE) -C fuzz LDFLAGS=-fsanitize=fuzzer fuzzers
	MPIWHY_BUILD='$(abs_builddir)' MPIWHY_FUZZ_SECONDS=$(FUZZ_SECONDS) PYTHONDONTWRITEBYTECODE=1 \
		$(PYTEST) -s $(srcdir)/tests/e2e/snapshots/test_fuzzers.py $(PYTEST_FLAGS)
