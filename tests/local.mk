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
	tests/unit/test_cut_short \
	tests/unit/test_events \
	tests/unit/test_framing \
	tests/unit/test_merge \
	tests/unit/test_process \
	tests/unit/test_procfs \
	tests/unit/test_proctable_merge \
	tests/unit/test_rank_cache \
	tests/unit/test_syscall_restart \
	tests/unit/test_scan \
	tests/unit/test_schedule \
	tests/unit/test_subprocess \
	tests/unit/test_printable \
	tests/unit/test_tracer
tests_unit_test_cut_short_CPPFLAGS = $(AM_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/tests/samples"'
tests_unit_test_schedule_SOURCES = $(FAKE_JOB) tests/unit/test_schedule.c
endif

# Builds the tests' programs, and runs none.
.PHONY: check-build
check-build: $(check_PROGRAMS) $(EXTRA_PROGRAMS)

# pytest runs the Check programs too, so that one line counts everything.
check-local: $(check_PROGRAMS)
	@MPIWHY_BUILD='$(abs_builddir)' MPIWHY_UNIT_TESTS='$(check_PROGRAMS)' PYTHONDONTWRITEBYTECODE=1 \
		$(PYTEST) $(srcdir)/tests $(PYTEST_FLAGS)

.PHONY: check-kills
check-kills: all
	@MPIWHY_BUILD='$(abs_builddir)' MPIWHY_TEST_KILLS=1000 PYTHONDONTWRITEBYTECODE=1 \
		$(PYTEST) -s $(srcdir)/tests/e2e/safety/test_killed_mid_inspection.py

.PHONY: check-transfers
check-transfers: all
	@MPIWHY_BUILD='$(abs_builddir)' MPIWHY_TEST_INSPECTIONS=1000 PYTHONDONTWRITEBYTECODE=1 \
		$(PYTEST) -s $(srcdir)/tests/e2e/safety/test_transfers.py
