libmpiwhy_a_SOURCES += \
	mpir/launchers/local_job.c mpir/launchers/local_job.h \
	mpir/launchers/command_edit.c mpir/launchers/command_edit.h \
	mpir/launchers/generic.c \
	mpir/launchers/hydra.c \
	mpir/launchers/job.c mpir/launchers/job.h \
	mpir/launchers/job_key.c mpir/launchers/job_key.h \
	mpir/launchers/launcher.c mpir/launchers/launcher.h \
	mpir/launchers/uses_mpi.c mpir/launchers/uses_mpi.h \
	mpir/launchers/numbering.c mpir/launchers/numbering.h \
	mpir/launchers/openmpi.c \
	mpir/launchers/job_root.c mpir/launchers/job_root.h \
	mpir/launchers/proc_tree.c mpir/launchers/proc_tree.h \
	mpir/launchers/process_id.c mpir/launchers/process_id.h \
	mpir/launchers/slurm.c mpir/launchers/slurm.h \
	mpir/launchers/sockets.c mpir/launchers/sockets.h \
	mpir/launchers/worlds.c mpir/launchers/worlds.h

# The scout and the agents do the starter's work on other nodes.
libmpiwhy_a_SOURCES += \
	mpir/hold_protocol.h \
	mpir/proxy_protocol.c mpir/proxy_protocol.h \
	mpir/starter/tool_daemon.c mpir/starter/tool_daemon.h \
	mpir/starter/hold_server.c mpir/starter/hold_server.h \
	mpir/starter/signals.c mpir/starter/signals.h \
	debugger-shim/cluster/mpir_proxy.c debugger-shim/cluster/mpir_proxy.h

bin_PROGRAMS += mpiwhy-run
mpiwhy_run_SOURCES = \
	mpir/exit_protocol.h mpir/watcher_protocol.h \
	mpir/starter/attach.c mpir/starter/attach.h \
	mpir/starter/colaunch.c mpir/starter/colaunch.h \
	mpir/starter/exit_file.c mpir/starter/exit_file.h \
	mpir/starter/fork_helper.c mpir/starter/fork_helper.h \
	mpir/starter/subreaper.c mpir/starter/subreaper.h \
	mpir/starter/rank_discovery.c mpir/starter/rank_discovery.h \
	mpir/starter/main.c \
	mpir/starter/mpir.h \
	mpir/starter/preload.c mpir/starter/preload.h \
	mpir/starter/announce.c mpir/starter/announce.h \
	mpir/starter/proxy_client.c mpir/starter/proxy_client.h \
	mpir/starter/debugger_support.c mpir/starter/debugger_support.h \
	mpir/starter/kill_descendants.c mpir/starter/kill_descendants.h \
	mpir/starter/proctable.c mpir/starter/proctable.h \
	mpir/starter/watcher_client.c mpir/starter/watcher_client.h \
	mpir/starter/pgrp_monitor.c mpir/starter/pgrp_monitor.h
mpiwhy_run_LDADD = mpir/starter/mpir.o libmpiwhy.a $(GLIB_LIBS)
mpiwhy_run_LDFLAGS = -Wl,--dynamic-list=$(srcdir)/mpir/starter/exports.list

# Debuggers need this file's types and its breakpoint, so these flags come after the user's CFLAGS.
mpir/starter/mpir.o: mpir/starter/mpir.c mpir/starter/mpir.h
	$(AM_V_CC)$(MKDIR_P) mpir/starter && \
		$(COMPILE) -g -gno-split-dwarf -O0 -U_FORTIFY_SOURCE -fno-lto -c -o $@ $(srcdir)/mpir/starter/mpir.c

EXTRA_DIST += mpir/starter/mpir.c mpir/starter/exports.list
dist_man_MANS += man/mpiwhy-run.1 man/mpiwhy-debuggers.7
