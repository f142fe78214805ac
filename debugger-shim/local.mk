libmpiwhy_a_SOURCES += \
	debugger-shim/collect/translate_ids.c debugger-shim/collect/translate_ids.h \
	debugger-shim/collect/connected_jobs.c debugger-shim/collect/connected_jobs.h \
	debugger-shim/collect/collect.c debugger-shim/collect/collect.h \
	debugger-shim/collect/collect_cores.c \
	debugger-shim/collect/rank_cache.c debugger-shim/collect/rank_cache.h \
	debugger-shim/collect/exit_records.c debugger-shim/collect/exit_records.h \
	debugger-shim/collect/mpi_rank.c debugger-shim/collect/mpi_rank.h \
	debugger-shim/collect/symbolize.c debugger-shim/collect/symbolize.h \
	debugger-shim/collect/core_proctable.c debugger-shim/collect/core_proctable.h \
	debugger-shim/collect/stop_choice.c debugger-shim/collect/stop_choice.h \
	debugger-shim/collect/read_rank.c debugger-shim/collect/read_rank.h \
	debugger-shim/snapshot/anomaly.c debugger-shim/snapshot/anomaly.h \
	debugger-shim/snapshot/intercomm_join.c debugger-shim/snapshot/intercomm_join.h \
	debugger-shim/snapshot/intercomm_pairing.c debugger-shim/snapshot/intercomm_pairing.h \
	debugger-shim/snapshot/call_kinds.c debugger-shim/snapshot/call_kinds.h \
	debugger-shim/snapshot/compare.c debugger-shim/snapshot/compare.h \
	debugger-shim/snapshot/decode.c debugger-shim/snapshot/decode.h \
	debugger-shim/snapshot/encode.c debugger-shim/snapshot/encode.h \
	debugger-shim/snapshot/fields.c debugger-shim/snapshot/fields.h \
	debugger-shim/snapshot/file.c debugger-shim/snapshot/file.h \
	debugger-shim/snapshot/trim_groups.c debugger-shim/snapshot/trim_groups.h \
	debugger-shim/snapshot/json_stream.c debugger-shim/snapshot/json_stream.h \
	debugger-shim/snapshot/queues.c debugger-shim/snapshot/queues.h \
	debugger-shim/snapshot/rows.c debugger-shim/snapshot/rows.h \
	debugger-shim/snapshot/schema.c debugger-shim/snapshot/schema.h \
	debugger-shim/snapshot/schema_fingerprint.c \
	debugger-shim/snapshot/snapshot.c debugger-shim/snapshot/snapshot.h \
	debugger-shim/snapshot/stack.c debugger-shim/snapshot/stack.h \
	debugger-shim/snapshot/validate.c debugger-shim/snapshot/validate.h \
	debugger-shim/snapshot/wire.h debugger-shim/snapshot/wire_encode.c debugger-shim/snapshot/wire_merge.c \
	debugger-shim/diagnose/wait_graph.c debugger-shim/diagnose/wait_graph.h \
	debugger-shim/diagnose/causes.c debugger-shim/diagnose/causes.h \
	debugger-shim/diagnose/rules/collective_mismatch.c \
	debugger-shim/diagnose/collective_proof.c debugger-shim/diagnose/collective_proof.h \
	debugger-shim/diagnose/diagnose.c debugger-shim/diagnose/diagnose.h \
	debugger-shim/diagnose/finding.c debugger-shim/diagnose/finding.h \
	debugger-shim/diagnose/collectives.c debugger-shim/diagnose/collectives.h \
	debugger-shim/diagnose/graph.c debugger-shim/diagnose/graph.h \
	debugger-shim/diagnose/groups.c debugger-shim/diagnose/groups.h \
	debugger-shim/diagnose/context_index.c debugger-shim/diagnose/context_index.h \
	debugger-shim/diagnose/deps_from_stack.c debugger-shim/diagnose/deps_from_stack.h \
	debugger-shim/diagnose/decode_counts.c debugger-shim/diagnose/decode_counts.h \
	debugger-shim/diagnose/locks.c debugger-shim/diagnose/locks.h \
	debugger-shim/diagnose/unreceived.c debugger-shim/diagnose/unreceived.h \
	debugger-shim/diagnose/match.c debugger-shim/diagnose/match.h \
	debugger-shim/diagnose/rules/envelope_mismatch.c debugger-shim/diagnose/rules/envelope_mismatch.h \
	debugger-shim/diagnose/deps_recorded.c debugger-shim/diagnose/deps_recorded.h \
	debugger-shim/diagnose/rules/probed_not_received.c debugger-shim/diagnose/rules/probed_not_received.h \
	debugger-shim/diagnose/deadlock.c debugger-shim/diagnose/deadlock.h \
	debugger-shim/diagnose/fill_queues.c debugger-shim/diagnose/fill_queues.h \
	debugger-shim/diagnose/rules.h \
	debugger-shim/diagnose/wait_state.c debugger-shim/diagnose/wait_state.h \
	debugger-shim/diagnose/rules/skipped_call.c \
	debugger-shim/diagnose/rules/loop_history.c debugger-shim/diagnose/rules/loop_history.h \
	debugger-shim/diagnose/threads.c debugger-shim/diagnose/threads.h \
	debugger-shim/report/text/anomalies.c debugger-shim/report/text/anomalies.h \
	debugger-shim/report/text/build_hints.c debugger-shim/report/text/build_hints.h \
	debugger-shim/report/graph/labels.c debugger-shim/report/graph/labels.h \
	debugger-shim/report/text/wait_classes.c debugger-shim/report/text/wait_classes.h \
	debugger-shim/report/text/diagnosis.c debugger-shim/report/text/diagnosis.h \
	debugger-shim/report/graph/dot.c \
	debugger-shim/report/text/evidence.c debugger-shim/report/text/evidence.h \
	debugger-shim/report/text/evidence_history.c debugger-shim/report/text/evidence_current.c \
	debugger-shim/report/text/evidence_builder.c debugger-shim/report/text/evidence_builder.h \
	debugger-shim/report/graph/classes.c debugger-shim/report/graph/classes.h \
	debugger-shim/report/json.c debugger-shim/report/json.h \
	debugger-shim/report/text/notes.c debugger-shim/report/text/notes.h \
	debugger-shim/report/format_waits.c debugger-shim/report/format_waits.h \
	debugger-shim/report/pictures.h \
	debugger-shim/report/text/processes.c \
	debugger-shim/report/text/queues.c \
	debugger-shim/report/text/listings.h \
	debugger-shim/report/unreachable_nodes.c debugger-shim/report/unreachable_nodes.h \
	debugger-shim/report/stack_tree.c debugger-shim/report/stack_tree.h \
	debugger-shim/report/text/stacks.c \
	debugger-shim/report/text/explain.c debugger-shim/report/text/explain.h debugger-shim/report/text/explain_causes.h \
	debugger-shim/report/text/explain_collective.c debugger-shim/report/text/explain_p2p.c \
	debugger-shim/report/text/explain_rank_state.c \
	debugger-shim/report/text/table.c debugger-shim/report/text/table.h \
	debugger-shim/report/format.c debugger-shim/report/format.h \
	debugger-shim/cluster/node_reply.c debugger-shim/cluster/node_reply.h \
	debugger-shim/cluster/agent_main.c debugger-shim/cluster/agent_main.h \
	debugger-shim/cluster/child_pipes.c debugger-shim/cluster/child_pipes.h \
	debugger-shim/cluster/multinode.c debugger-shim/cluster/multinode.h \
	debugger-shim/scheduler/slurm/commands.c debugger-shim/scheduler/slurm/commands.h \
	debugger-shim/cluster/agent_pool.c debugger-shim/cluster/agent_pool.h \
	debugger-shim/cluster/local_ranks.c debugger-shim/cluster/local_ranks.h \
	debugger-shim/cluster/framing.c debugger-shim/cluster/framing.h \
	debugger-shim/cluster/agent_mpir.c debugger-shim/cluster/agent_mpir.h \
	debugger-shim/cluster/agent_requests.c debugger-shim/cluster/agent_requests.h \
	debugger-shim/cluster/remote_options.h \
	debugger-shim/cluster/proctable_merge.c debugger-shim/cluster/proctable_merge.h \
	debugger-shim/scheduler/slurm/steps.c debugger-shim/scheduler/slurm/steps.h \
	debugger-shim/cluster/live_job.c debugger-shim/cluster/live_job.h \
	debugger-shim/cluster/transport.c debugger-shim/cluster/transport.h \
	debugger-shim/cluster/agent_connection.c debugger-shim/cluster/agent_connection.h \
	debugger-shim/cluster/host_pid.h \
	debugger-shim/scheduler/slurm/select_job.c debugger-shim/scheduler/slurm/select_job.h \
	debugger-shim/anomaly/detector.c debugger-shim/anomaly/detector.h \
	debugger-shim/anomaly/attribution.c debugger-shim/anomaly/attribution.h \
	debugger-shim/anomaly/outliers.c debugger-shim/anomaly/outliers.h \
	debugger-shim/anomaly/intervals.c debugger-shim/anomaly/intervals.h \
	debugger-shim/anomaly/awaited_ranks.c debugger-shim/anomaly/awaited_ranks.h \
	debugger-shim/watch/notify.c debugger-shim/watch/notify.h \
	debugger-shim/watch/sibling_jobs.c debugger-shim/watch/sibling_jobs.h \
	debugger-shim/watch/async_output.c debugger-shim/watch/async_output.h \
	debugger-shim/watch/kill_job.c debugger-shim/watch/kill_job.h \
	debugger-shim/watch/event.c debugger-shim/watch/event.h \
	debugger-shim/watch/heartbeat.c debugger-shim/watch/heartbeat.h \
	debugger-shim/watch/event_sink.c debugger-shim/watch/event_sink.h \
	debugger-shim/watch/deadlock_precheck.c debugger-shim/watch/deadlock_precheck.h \
	debugger-shim/watch/schedule.c debugger-shim/watch/schedule.h \
	debugger-shim/watch/watched_job.c debugger-shim/watch/watched_job.h \
	debugger-shim/watch/loop.c debugger-shim/watch/loop.h \
	debugger-shim/inspect/until_verdict.c debugger-shim/inspect/until_verdict.h

bin_PROGRAMS += mpiwhy
mpiwhy_LDADD = $(SHIM_LIBS)
mpiwhy_SOURCES = \
	debugger-shim/cli/commands.c \
	debugger-shim/cli/complete.c debugger-shim/cli/complete.h \
	debugger-shim/cli/output_format.c debugger-shim/cli/output_format.h \
	debugger-shim/cli/exec_commands.c debugger-shim/cli/exec_commands.h \
	debugger-shim/cli/help.c debugger-shim/cli/help.h \
	debugger-shim/cli/main.c \
	debugger-shim/cli/memory.c debugger-shim/cli/memory.h \
	debugger-shim/cli/suggest.c debugger-shim/cli/suggest.h \
	debugger-shim/cli/options.c debugger-shim/cli/options.h \
	debugger-shim/cli/remote_options.c debugger-shim/cli/remote_options.h \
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
endif
