FAKE_JOB = tests/diagnose/fake_job.c tests/diagnose/fake_job.h
HALO_JOB = $(FAKE_JOB) tests/diagnose/halo_job.c tests/diagnose/halo_job.h

if HAVE_CHECK
check_PROGRAMS += tests/diagnose/test_property
tests_diagnose_test_property_LDADD = $(UNIT_LIBS)
tests_diagnose_test_property_SOURCES = $(FAKE_JOB) \
	tests/diagnose/machine.c tests/diagnose/machine.h \
	tests/diagnose/random_program.c tests/diagnose/random_program.h \
	tests/diagnose/test_property.c

check_PROGRAMS += tests/diagnose/test_large_jobs tests/diagnose/test_decode_counts tests/diagnose/test_traps
tests_diagnose_test_large_jobs_LDADD = $(UNIT_LIBS)
tests_diagnose_test_large_jobs_SOURCES = $(FAKE_JOB) tests/diagnose/test_large_jobs.c
tests_diagnose_test_decode_counts_LDADD = $(UNIT_LIBS)
tests_diagnose_test_traps_LDADD = $(UNIT_LIBS)
tests_diagnose_test_traps_SOURCES = $(FAKE_JOB) tests/diagnose/test_traps.c

check_PROGRAMS += tests/diagnose/test_saved_jobs
tests_diagnose_test_saved_jobs_LDADD = $(UNIT_LIBS)
tests_diagnose_test_saved_jobs_SOURCES = $(FAKE_JOB) tests/diagnose/test_saved_jobs.c

check_PROGRAMS += tests/diagnose/test_groups
tests_diagnose_test_groups_LDADD = $(UNIT_LIBS)
tests_diagnose_test_groups_SOURCES = $(FAKE_JOB) tests/diagnose/test_groups.c

check_PROGRAMS += tests/diagnose/test_parts
tests_diagnose_test_parts_LDADD = $(UNIT_LIBS)
tests_diagnose_test_parts_CPPFLAGS = $(AM_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/tests/samples"'
tests_diagnose_test_parts_SOURCES = $(HALO_JOB) tests/diagnose/test_parts.c

check_PROGRAMS += tests/diagnose/test_graph_classes tests/diagnose/draw_large_job
tests_diagnose_test_graph_classes_LDADD = $(UNIT_LIBS)
tests_diagnose_test_graph_classes_SOURCES = $(FAKE_JOB) tests/diagnose/test_graph_classes.c
tests_diagnose_draw_large_job_LDADD = $(SHIM_LIBS)
tests_diagnose_draw_large_job_SOURCES = $(HALO_JOB) tests/diagnose/draw_large_job.c
endif
