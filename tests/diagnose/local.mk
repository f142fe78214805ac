FAKE_JOB = tests/diagnose/fake_job.c tests/diagnose/fake_job.h
HALO_JOB = $(FAKE_JOB) tests/diagnose/halo_job.c tests/diagnose/halo_job.h

if HAVE_CHECK
check_PROGRAMS += tests/diagnose/test_property
tests_diagnose_test_property_LDADD = $(UNIT_LIBS)
tests_diagnose_test_property_SOURCES = $(FAKE_JOB) \
	tests/diagnose/mpi_model.c tests/diagnose/mpi_model.h \
	tests/diagnose/random_program.c tests/diagnose/random_program.h \
	tests/diagnose/test_property.c

check_PROGRAMS += tests/diagnose/test_large_jobs tests/diagnose/test_infer_tags tests/diagnose/test_false_deadlocks
tests_diagnose_test_large_jobs_LDADD = $(UNIT_LIBS)
tests_diagnose_test_large_jobs_SOURCES = $(FAKE_JOB) tests/diagnose/test_large_jobs.c
tests_diagnose_test_infer_tags_LDADD = $(UNIT_LIBS)
tests_diagnose_test_false_deadlocks_LDADD = $(UNIT_LIBS)
tests_diagnose_test_false_deadlocks_SOURCES = $(FAKE_JOB) tests/diagnose/test_false_deadlocks.c

check_PROGRAMS += tests/diagnose/test_large_snapshot_file
tests_diagnose_test_large_snapshot_file_LDADD = $(UNIT_LIBS)
tests_diagnose_test_large_snapshot_file_SOURCES = $(FAKE_JOB) tests/diagnose/test_large_snapshot_file.c

check_PROGRAMS += tests/diagnose/test_group_members
tests_diagnose_test_group_members_LDADD = $(UNIT_LIBS)
tests_diagnose_test_group_members_SOURCES = $(FAKE_JOB) tests/diagnose/test_group_members.c

check_PROGRAMS += tests/diagnose/test_counts tests/diagnose/test_null_peers
tests_diagnose_test_counts_LDADD = $(UNIT_LIBS)
tests_diagnose_test_counts_SOURCES = $(FAKE_JOB) tests/diagnose/test_counts.c
tests_diagnose_test_null_peers_LDADD = $(UNIT_LIBS)
tests_diagnose_test_null_peers_SOURCES = $(FAKE_JOB) tests/diagnose/test_null_peers.c

check_PROGRAMS += tests/diagnose/test_libraries
tests_diagnose_test_libraries_LDADD = $(UNIT_LIBS)
tests_diagnose_test_libraries_SOURCES = $(FAKE_JOB) tests/diagnose/test_libraries.c

FAKE_HISTORY = $(FAKE_JOB) tests/diagnose/fake_history.c tests/diagnose/fake_history.h
check_PROGRAMS += tests/diagnose/test_out_of_step tests/diagnose/test_planted_collectives
tests_diagnose_test_out_of_step_LDADD = $(UNIT_LIBS)
tests_diagnose_test_out_of_step_SOURCES = $(FAKE_HISTORY) tests/diagnose/test_out_of_step.c
tests_diagnose_test_planted_collectives_LDADD = $(UNIT_LIBS)
tests_diagnose_test_planted_collectives_SOURCES = $(FAKE_HISTORY) tests/diagnose/test_planted_collectives.c

check_PROGRAMS += tests/diagnose/test_node_snapshots
tests_diagnose_test_node_snapshots_LDADD = $(UNIT_LIBS)
tests_diagnose_test_node_snapshots_CPPFLAGS = $(AM_CPPFLAGS) -DSAMPLES='"$(abs_srcdir)/tests/samples"'
tests_diagnose_test_node_snapshots_SOURCES = $(HALO_JOB) tests/diagnose/test_node_snapshots.c

check_PROGRAMS += tests/diagnose/test_graph_classes tests/diagnose/draw_large_job
tests_diagnose_test_graph_classes_LDADD = $(UNIT_LIBS)
tests_diagnose_test_graph_classes_SOURCES = $(FAKE_JOB) tests/diagnose/test_graph_classes.c
tests_diagnose_draw_large_job_LDADD = $(SHIM_LIBS)
tests_diagnose_draw_large_job_SOURCES = $(HALO_JOB) tests/diagnose/draw_large_job.c
endif

check_PROGRAMS += tests/diagnose/test_skipped_sends
tests_diagnose_test_skipped_sends_LDADD = $(UNIT_LIBS)
tests_diagnose_test_skipped_sends_SOURCES = $(FAKE_JOB) tests/diagnose/test_skipped_sends.c
