libmpiwhy_a_SOURCES += \
	mpir/launchers/branch.c mpir/launchers/branch.h \
	mpir/launchers/command.c mpir/launchers/command.h \
	mpir/launchers/generic.c \
	mpir/launchers/hydra.c \
	mpir/launchers/job.c mpir/launchers/job.h \
	mpir/launchers/key.c mpir/launchers/key.h \
	mpir/launchers/launcher.c mpir/launchers/launcher.h \
	mpir/launchers/mpi_user.c mpir/launchers/mpi_user.h \
	mpir/launchers/numbering.c mpir/launchers/numbering.h \
	mpir/launchers/openmpi.c \
	mpir/launchers/origin.c mpir/launchers/origin.h \
	mpir/launchers/proc.c mpir/launchers/proc.h \
	mpir/launchers/process_id.c mpir/launchers/process_id.h \
	mpir/launchers/slurm.c mpir/launchers/slurm.h \
	mpir/launchers/sockets.c mpir/launchers/sockets.h \
	mpir/launchers/worlds.c mpir/launchers/worlds.h

# The scout and the agents do the starter's work on other nodes.
libmpiwhy_a_SOURCES += \
	mpir/gate_protocol.h \
	mpir/scout_protocol.c mpir/scout_protocol.h \
	mpir/starter/daemon.c mpir/starter/daemon.h \
	mpir/starter/gate.c mpir/starter/gate.h \
	mpir/starter/signals.c mpir/starter/signals.h \
	debugger-shim/scout/scout.c debugger-shim/scout/scout.h

bin_PROGRAMS += mpiwhy-run
mpiwhy_run_SOURCES = \
	mpir/exit_protocol.h mpir/watcher_protocol.h \
	mpir/starter/attach.c mpir/starter/attach.h \
	mpir/starter/colaunch.c mpir/starter/colaunch.h \
	mpir/starter/exit_file.c mpir/starter/exit_file.h \
	mpir/starter/helper.c mpir/starter/helper.h \
	mpir/starter/keeper.c mpir/starter/keeper.h \
	mpir/starter/lookout.c mpir/starter/lookout.h \
	mpir/starter/main.c \
	mpir/starter/mpir.h \
	mpir/starter/preload.c mpir/starter/preload.h \
	mpir/starter/roster.c mpir/starter/roster.h \
	mpir/starter/scout.c mpir/starter/scout.h \
	mpir/starter/service.c mpir/starter/service.h \
	mpir/starter/sweep.c mpir/starter/sweep.h \
	mpir/starter/tables.c mpir/starter/tables.h \
	mpir/starter/watchdog.c mpir/starter/watchdog.h \
	mpir/starter/witness.c mpir/starter/witness.h
mpiwhy_run_LDADD = mpir/starter/mpir.o libmpiwhy.a $(GLIB_LIBS)
mpiwhy_run_LDFLAGS = -Wl,--dynamic-list=$(srcdir)/mpir/starter/exports.list

# Debuggers need this file's types and its breakpoint, so these flags come after the user's CFLAGS.
mpir/starter/mpir.o: mpir/starter/mpir.c mpir/starter/mpir.h
	$(AM_V_CC)$(MKDIR_P) mpir/starter && \
		$(COMPILE) -g -gno-split-dwarf -O0 -U_FORTIFY_SOURCE -fno-lto -c -o $@ $(srcdir)/mpir/starter/mpir.c

EXTRA_DIST += mpir/starter/mpir.c mpir/starter/exports.list
dist_man_MANS += man/mpiwhy-run.1 man/mpiwhy-debuggers.7
