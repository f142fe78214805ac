UNIT_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
UNIT_LIBS = tests/unit/libmain.a $(SHIM_LIBS) $(CHECK_LIBS)

# A program that names no libraries of its own is a unit test.
LDADD = $(UNIT_LIBS)

if HAVE_CHECK
check_LIBRARIES = tests/unit/libmain.a
tests_unit_libmain_a_SOURCES = tests/unit/main.c tests/unit/unit.h
tests_unit_libmain_a_CFLAGS = $(UNIT_CFLAGS)

check_PROGRAMS += \
	tests/unit/test_anomalies \
	tests/unit/test_async_output \
	tests/unit/test_truncated_snapshot \
	tests/unit/test_events \
	tests/unit/test_framing \
	tests/unit/test_merge_views \
	tests/unit/test_process \
	tests/unit/test_procfs \
	tests/unit/test_proctable_merge \
	tests/unit/test_rank_cache \
	tests/unit/test_syscall_restart \
	tests/unit/test_scan \
	tests/unit/test_schedule \
	tests/unit/test_scheduler \
	tests/unit/test_subprocess \
	tests/unit/test_printable \
	tests/unit/test_traceback \
	tests/unit/test_tracer
tests_unit_test_truncated_snapshot_CPPFLAGS = $(AM_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/tests/samples"'
tests_unit_test_schedule_SOURCES = $(FAKE_JOB) tests/unit/test_schedule.c
endif

# Builds the tests' programs, and runs none.
.PHONY: check-build
check-build: $(check_PROGRAMS) $(EXTRA_PROGRAMS)

# pytest runs the Check programs too, so that one line counts everything.
RUN_PYTEST = MPIWHY_BUILD='$(abs_builddir)' MPIWHY_UNIT_TESTS='$(check_PROGRAMS)' PYTHONDONTWRITEBYTECODE=1 $(PYTEST)

check-local: $(check_PROGRAMS)
	@$(RUN_PYTEST) $(srcdir)/tests $(PYTEST_FLAGS)

.PHONY: check-quick check-sanitizers check-kills check-transfers check-random

# tests/conftest.py says which tests are quick.
QUICK_TESTS = quick
check-quick: all
	@$(MAKE) $(AM_MAKEFLAGS) check-build
	@$(RUN_PYTEST) $(srcdir)/tests -n auto --maxprocesses 4 -m '$(QUICK_TESTS)' $(PYTEST_FLAGS)

# The recorder is built plainly, because it is preloaded into programs that lack the sanitizers' runtime.
SANITIZER_CFLAGS = -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitizers:
	mkdir -p sanitizers
	test -f sanitizers/Makefile || \
		(cd sanitizers && '$(abs_srcdir)/configure' --quiet CC='$(CC)' CFLAGS='$(SANITIZER_CFLAGS)')
	$(MAKE) -C sanitizers $(BUILT_SOURCES)
	$(MAKE) -C sanitizers CFLAGS=-O0 libmpiwhy-recorder.la
	MPIWHY_TEST_SANITIZED=1 $(MAKE) -C sanitizers QUICK_TESTS='quick and not no_sanitizers' check-quick

check-kills: all
	@MPIWHY_TEST_KILLS=1000 $(RUN_PYTEST) -s $(srcdir)/tests/e2e/safety/test_killed_mid_inspection.py

check-transfers: all
	@MPIWHY_TEST_INSPECTIONS=1000 $(RUN_PYTEST) -s $(srcdir)/tests/e2e/safety/test_transfers.py

check-random: all
	@MPIWHY_TEST_RANDOM="$${MPIWHY_TEST_RANDOM:-0-1999}" MPIWHY_TEST_AT_ONCE="$${MPIWHY_TEST_AT_ONCE:-3}" \
		$(RUN_PYTEST) -s $(srcdir)/tests/random $(PYTEST_FLAGS)
