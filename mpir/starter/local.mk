# The MPIR proxy and the agents do the starter's work on other nodes.
libmpiwhy_a_SOURCES += \
	mpir/hold_protocol.h \
	mpir/proxy_protocol.c mpir/proxy_protocol.h \
	mpir/starter/hold_server.c mpir/starter/hold_server.h \
	mpir/starter/signals.c mpir/starter/signals.h \
	mpir/starter/tool_daemon.c mpir/starter/tool_daemon.h

bin_PROGRAMS += mpiwhy-run
mpiwhy_run_SOURCES = \
	mpir/exit_protocol.h \
	mpir/starter/mpir_events.c mpir/starter/mpir_events.h \
	mpir/starter/attach.c mpir/starter/attach.h \
	mpir/starter/colaunch.c mpir/starter/colaunch.h \
	mpir/starter/mpir_session.c mpir/starter/mpir_session.h \
	mpir/starter/exit_file.c mpir/starter/exit_file.h \
	mpir/starter/fork_helper.c mpir/starter/fork_helper.h \
	mpir/starter/kill_descendants.c mpir/starter/kill_descendants.h \
	mpir/starter/main.c \
	mpir/starter/mpir.h \
	mpir/starter/pgrp_monitor.c mpir/starter/pgrp_monitor.h \
	mpir/starter/preload.c mpir/starter/preload.h \
	mpir/starter/proctable.c mpir/starter/proctable.h \
	mpir/starter/proxy_client.c mpir/starter/proxy_client.h \
	mpir/starter/rank_discovery.c mpir/starter/rank_discovery.h \
	mpir/starter/subreaper.c mpir/starter/subreaper.h \
	mpir/starter/watcher_client.c mpir/starter/watcher_client.h \
	mpir/watcher_protocol.h
mpiwhy_run_LDADD = mpir/starter/mpir.o libmpiwhy.a $(GLIB_LIBS)
mpiwhy_run_LDFLAGS = -Wl,--dynamic-list=$(srcdir)/mpir/starter/exports.list

# Debuggers need this file's types and its breakpoint, so these flags come after the user's CFLAGS.
mpir/starter/mpir.o: mpir/starter/mpir.c mpir/starter/mpir.h
	$(AM_V_CC)$(MKDIR_P) mpir/starter && \
		$(COMPILE) -g -gno-split-dwarf -O0 -U_FORTIFY_SOURCE -fno-lto -c -o $@ $(srcdir)/mpir/starter/mpir.c

EXTRA_DIST += mpir/starter/mpir.c mpir/starter/exports.list
dist_man_MANS += man/mpiwhy-run.1 man/mpiwhy-debuggers.7
