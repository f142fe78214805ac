libmpiwhy_a_SOURCES += \
	debugger-shim/snapshot/adopt.c debugger-shim/snapshot/adopt.h \
	debugger-shim/snapshot/calls.c debugger-shim/snapshot/calls.h \
	debugger-shim/snapshot/collect.c debugger-shim/snapshot/collect.h \
	debugger-shim/snapshot/compare.c debugger-shim/snapshot/compare.h \
	debugger-shim/snapshot/placer.c debugger-shim/snapshot/placer.h \
	debugger-shim/snapshot/queues.c debugger-shim/snapshot/queues.h \
	debugger-shim/snapshot/snapshot.c debugger-shim/snapshot/snapshot.h \
	debugger-shim/snapshot/stack.c debugger-shim/snapshot/stack.h \
	debugger-shim/diagnose/index.c debugger-shim/diagnose/index.h \
	debugger-shim/diagnose/ledger.c debugger-shim/diagnose/ledger.h \
	debugger-shim/diagnose/mail.c debugger-shim/diagnose/mail.h \
	debugger-shim/diagnose/match.c debugger-shim/diagnose/match.h \
	debugger-shim/diagnose/reconcile.c debugger-shim/diagnose/reconcile.h \
	debugger-shim/diagnose/triples.c debugger-shim/diagnose/triples.h \
	debugger-shim/report/json.c debugger-shim/report/json.h \
	debugger-shim/report/notes.c debugger-shim/report/notes.h \
	debugger-shim/report/processes.c \
	debugger-shim/report/queues.c \
	debugger-shim/report/report.h \
	debugger-shim/report/stack_tree.c debugger-shim/report/stack_tree.h \
	debugger-shim/report/stacks.c \
	debugger-shim/report/table.c debugger-shim/report/table.h \
	debugger-shim/report/words.c debugger-shim/report/words.h

bin_PROGRAMS += mpiwhy
mpiwhy_LDADD = $(SHIM_LIBS)
mpiwhy_SOURCES = \
	debugger-shim/cli/commands.c \
	debugger-shim/cli/main.c \
	debugger-shim/cli/request.c debugger-shim/cli/request.h \
	debugger-shim/cli/target.c debugger-shim/cli/target.h
