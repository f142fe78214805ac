libmpiwhy_a_SOURCES += \
	debugger-shim/collect/adopt.c debugger-shim/collect/adopt.h \
	debugger-shim/collect/bridges_jobs.c debugger-shim/collect/bridges_jobs.h \
	debugger-shim/collect/collect.c debugger-shim/collect/collect.h \
	debugger-shim/collect/collect_cores.c \
	debugger-shim/collect/collector.c debugger-shim/collect/collector.h \
	debugger-shim/collect/exit_records.c debugger-shim/collect/exit_records.h \
	debugger-shim/collect/mpi_rank.c debugger-shim/collect/mpi_rank.h \
	debugger-shim/collect/placer.c debugger-shim/collect/placer.h \
	debugger-shim/collect/seating.c debugger-shim/collect/seating.h \
	debugger-shim/collect/stop_choice.c debugger-shim/collect/stop_choice.h \
	debugger-shim/collect/visit.c debugger-shim/collect/visit.h \
	debugger-shim/snapshot/anomaly.c debugger-shim/snapshot/anomaly.h \
	debugger-shim/snapshot/bridges.c debugger-shim/snapshot/bridges.h \
	debugger-shim/snapshot/bridges_ends.c debugger-shim/snapshot/bridges_ends.h \
	debugger-shim/snapshot/calls.c debugger-shim/snapshot/calls.h \
	debugger-shim/snapshot/compare.c debugger-shim/snapshot/compare.h \
	debugger-shim/snapshot/decode.c debugger-shim/snapshot/decode.h \
	debugger-shim/snapshot/encode.c debugger-shim/snapshot/encode.h \
	debugger-shim/snapshot/fields.c debugger-shim/snapshot/fields.h \
	debugger-shim/snapshot/file.c debugger-shim/snapshot/file.h \
	debugger-shim/snapshot/keepers.c debugger-shim/snapshot/keepers.h \
	debugger-shim/snapshot/parts.c debugger-shim/snapshot/parts.h \
	debugger-shim/snapshot/queues.c debugger-shim/snapshot/queues.h \
	debugger-shim/snapshot/rows.c debugger-shim/snapshot/rows.h \
	debugger-shim/snapshot/schema.c debugger-shim/snapshot/schema.h \
	debugger-shim/snapshot/shapes.c \
	debugger-shim/snapshot/snapshot.c debugger-shim/snapshot/snapshot.h \
	debugger-shim/snapshot/stack.c debugger-shim/snapshot/stack.h \
	debugger-shim/snapshot/validate.c debugger-shim/snapshot/validate.h \
	debugger-shim/snapshot/wire.h debugger-shim/snapshot/wire_encode.c debugger-shim/snapshot/wire_merge.c \
	debugger-shim/diagnose/blame.c debugger-shim/diagnose/blame.h \
	debugger-shim/diagnose/causes.c debugger-shim/diagnose/causes.h \
	debugger-shim/diagnose/collective_mismatch.c \
	debugger-shim/diagnose/collective_proof.c debugger-shim/diagnose/collective_proof.h \
	debugger-shim/diagnose/diagnose.c debugger-shim/diagnose/diagnose.h \
	debugger-shim/diagnose/finding.c debugger-shim/diagnose/finding.h \
	debugger-shim/diagnose/gathering.c debugger-shim/diagnose/gathering.h \
	debugger-shim/diagnose/graph.c debugger-shim/diagnose/graph.h \
	debugger-shim/diagnose/groups.c debugger-shim/diagnose/groups.h \
	debugger-shim/diagnose/index.c debugger-shim/diagnose/index.h \
	debugger-shim/diagnose/infer.c debugger-shim/diagnose/infer.h \
	debugger-shim/diagnose/ledger.c debugger-shim/diagnose/ledger.h \
	debugger-shim/diagnose/locks.c debugger-shim/diagnose/locks.h \
	debugger-shim/diagnose/mail.c debugger-shim/diagnose/mail.h \
	debugger-shim/diagnose/match.c debugger-shim/diagnose/match.h \
	debugger-shim/diagnose/near_miss.c debugger-shim/diagnose/near_miss.h \
	debugger-shim/diagnose/needs.c debugger-shim/diagnose/needs.h \
	debugger-shim/diagnose/probed.c debugger-shim/diagnose/probed.h \
	debugger-shim/diagnose/proof.c debugger-shim/diagnose/proof.h \
	debugger-shim/diagnose/reconcile.c debugger-shim/diagnose/reconcile.h \
	debugger-shim/diagnose/rules.h \
	debugger-shim/diagnose/scene.c debugger-shim/diagnose/scene.h \
	debugger-shim/diagnose/skipped_call.c \
	debugger-shim/diagnose/strayed.c debugger-shim/diagnose/strayed.h \
	debugger-shim/diagnose/threads.c debugger-shim/diagnose/threads.h \
	debugger-shim/report/anomalies.c debugger-shim/report/anomalies.h \
	debugger-shim/report/building.c debugger-shim/report/building.h \
	debugger-shim/report/captions.c debugger-shim/report/captions.h \
	debugger-shim/report/crowds.c debugger-shim/report/crowds.h \
	debugger-shim/report/diagnosis.c debugger-shim/report/diagnosis.h \
	debugger-shim/report/dot.c \
	debugger-shim/report/evidence.c debugger-shim/report/evidence.h \
	debugger-shim/report/evidence_past.c debugger-shim/report/evidence_states.c \
	debugger-shim/report/evidence_sheet.c debugger-shim/report/evidence_sheet.h \
	debugger-shim/report/folding.c debugger-shim/report/folding.h \
	debugger-shim/report/json.c debugger-shim/report/json.h \
	debugger-shim/report/notes.c debugger-shim/report/notes.h \
	debugger-shim/report/phrases.c debugger-shim/report/phrases.h \
	debugger-shim/report/pictures.h \
	debugger-shim/report/processes.c \
	debugger-shim/report/queues.c \
	debugger-shim/report/report.h \
	debugger-shim/report/silence.c debugger-shim/report/silence.h \
	debugger-shim/report/stack_tree.c debugger-shim/report/stack_tree.h \
	debugger-shim/report/stacks.c \
	debugger-shim/report/story.c debugger-shim/report/story.h debugger-shim/report/stories.h \
	debugger-shim/report/story_groups.c debugger-shim/report/story_messages.c \
	debugger-shim/report/story_ranks.c \
	debugger-shim/report/table.c debugger-shim/report/table.h \
	debugger-shim/report/words.c debugger-shim/report/words.h \
	debugger-shim/survey/account.c debugger-shim/survey/account.h \
	debugger-shim/survey/agent.c debugger-shim/survey/agent.h \
	debugger-shim/survey/channel.c debugger-shim/survey/channel.h \
	debugger-shim/survey/cluster.c debugger-shim/survey/cluster.h \
	debugger-shim/survey/controller.c debugger-shim/survey/controller.h \
	debugger-shim/survey/fleet.c debugger-shim/survey/fleet.h \
	debugger-shim/survey/here.c debugger-shim/survey/here.h \
	debugger-shim/survey/lines.c debugger-shim/survey/lines.h \
	debugger-shim/survey/porter.c debugger-shim/survey/porter.h \
	debugger-shim/survey/post.c debugger-shim/survey/post.h \
	debugger-shim/survey/reach.h \
	debugger-shim/survey/roll.c debugger-shim/survey/roll.h \
	debugger-shim/survey/steps.c debugger-shim/survey/steps.h \
	debugger-shim/survey/survey.c debugger-shim/survey/survey.h \
	debugger-shim/survey/transport.c debugger-shim/survey/transport.h \
	debugger-shim/survey/trunk.c debugger-shim/survey/trunk.h \
	debugger-shim/survey/whereabouts.h \
	debugger-shim/survey/within.c debugger-shim/survey/within.h \
	debugger-shim/watch/anomalies.c debugger-shim/watch/anomalies.h \
	debugger-shim/watch/anomaly_blame.c debugger-shim/watch/anomaly_blame.h \
	debugger-shim/watch/anomaly_scores.c debugger-shim/watch/anomaly_scores.h \
	debugger-shim/watch/anomaly_spans.c debugger-shim/watch/anomaly_spans.h \
	debugger-shim/watch/anomaly_waits.c debugger-shim/watch/anomaly_waits.h \
	debugger-shim/watch/bulletin.c debugger-shim/watch/bulletin.h \
	debugger-shim/watch/company.c debugger-shim/watch/company.h \
	debugger-shim/watch/courier.c debugger-shim/watch/courier.h \
	debugger-shim/watch/ending.c debugger-shim/watch/ending.h \
	debugger-shim/watch/event.c debugger-shim/watch/event.h \
	debugger-shim/watch/heartbeat.c debugger-shim/watch/heartbeat.h \
	debugger-shim/watch/outlet.c debugger-shim/watch/outlet.h \
	debugger-shim/watch/suspicion.c debugger-shim/watch/suspicion.h \
	debugger-shim/watch/vigil.c debugger-shim/watch/vigil.h \
	debugger-shim/watch/ward.c debugger-shim/watch/ward.h \
	debugger-shim/watch/watcher.c debugger-shim/watch/watcher.h \
	debugger-shim/watch/observe.c debugger-shim/watch/observe.h

bin_PROGRAMS += mpiwhy
mpiwhy_LDADD = $(SHIM_LIBS)
mpiwhy_SOURCES = \
	debugger-shim/cli/commands.c \
	debugger-shim/cli/complete.c debugger-shim/cli/complete.h \
	debugger-shim/cli/forms.c debugger-shim/cli/forms.h \
	debugger-shim/cli/handover.c debugger-shim/cli/handover.h \
	debugger-shim/cli/help.c debugger-shim/cli/help.h \
	debugger-shim/cli/main.c \
	debugger-shim/cli/memory.c debugger-shim/cli/memory.h \
	debugger-shim/cli/mistakes.c debugger-shim/cli/mistakes.h \
	debugger-shim/cli/options.c debugger-shim/cli/options.h \
	debugger-shim/cli/reach.c debugger-shim/cli/reach.h \
	debugger-shim/cli/request.c debugger-shim/cli/request.h \
	debugger-shim/cli/watch.c debugger-shim/cli/watch.h \
	debugger-shim/cli/target.c debugger-shim/cli/target.h
dist_man_MANS += man/mpiwhy.1

# bash-completion loads a command's completion from the file of that name.
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = completions/mpiwhy completions/mpiwhy-run
$(bashcompletion_DATA): debugger-shim/cli/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cat $(srcdir)/debugger-shim/cli/completion.bash >$@
EXTRA_DIST += debugger-shim/cli/completion.bash
CLEANFILES += $(bashcompletion_DATA)

FAKE_JOB = tests/diagnose/fake_job.c tests/diagnose/fake_job.h
HALO_JOB = $(FAKE_JOB) tests/diagnose/halo_job.c tests/diagnose/halo_job.h

if HAVE_CHECK
check_PROGRAMS += tests/diagnose/test_property
tests_diagnose_test_property_LDADD = $(UNIT_LIBS)
tests_diagnose_test_property_SOURCES = $(FAKE_JOB) \
	tests/diagnose/machine.c tests/diagnose/machine.h \
	tests/diagnose/random_program.c tests/diagnose/random_program.h \
	tests/diagnose/test_property.c

check_PROGRAMS += tests/diagnose/test_large_jobs tests/diagnose/test_ledger tests/diagnose/test_traps
tests_diagnose_test_large_jobs_LDADD = $(UNIT_LIBS)
tests_diagnose_test_large_jobs_SOURCES = $(FAKE_JOB) tests/diagnose/test_large_jobs.c
tests_diagnose_test_ledger_LDADD = $(UNIT_LIBS)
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
endif
