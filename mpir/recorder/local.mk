pkglib_LTLIBRARIES += libmpiwhy-recorder.la
libmpiwhy_recorder_la_LDFLAGS = $(GUEST_LINK)

# The DLL reads the recorder through its DWARF, and link-time
# optimisation cannot see the symbols that the trampolines define. Vector moves of
# fields that were just stored one by one stall the processor.
libmpiwhy_recorder_la_CFLAGS = $(GUEST_CFLAGS) -g -fno-tree-vectorize $(JUMP_CFLAGS)
# This must come after the builder's own flags.
$(libmpiwhy_recorder_la_OBJECTS): override CFLAGS += -fno-lto
libmpiwhy_recorder_la_SOURCES = \
	mpir/recorder/abi.c \
	mpir/recorder/abi.h \
	mpir/recorder/bridges.c mpir/recorder/bridges.h \
	mpir/recorder/call.h \
	mpir/recorder/callbacks.c mpir/recorder/callbacks.h \
	mpir/recorder/calls.def \
	mpir/recorder/clock.c \
	mpir/recorder/clock.h \
	mpir/recorder/common_calls.c \
	mpir/recorder/compiler.h \
	mpir/recorder/contexts.h \
	mpir/recorder/datatypes.h \
	mpir/recorder/dlopen.c \
	mpir/recorder/dlsym.c mpir/recorder/dlsym.h \
	mpir/recorder/exit_record.c \
	mpir/recorder/extensions.c \
	mpir/recorder/failed_polls.h \
	mpir/recorder/fortran.c \
	mpir/recorder/fortran.h \
	mpir/recorder/gate.c \
	mpir/recorder/gate.h \
	mpir/recorder/groups.c \
	mpir/recorder/groups.h \
	mpir/recorder/habits.h \
	mpir/recorder/handlers/completion.h \
	mpir/recorder/handlers/constructors.c \
	mpir/recorder/handlers/handlers.h \
	mpir/recorder/handlers/lifetime.c \
	mpir/recorder/handlers/messages.h \
	mpir/recorder/handlers/perform.h \
	mpir/recorder/handlers/repeats.h \
	mpir/recorder/handlers/windows.c \
	mpir/recorder/image.c mpir/recorder/image.h \
	mpir/recorder/imports.c mpir/recorder/imports.h \
	mpir/recorder/intercept.h \
	mpir/recorder/journal.h \
	mpir/recorder/ledger.h \
	mpir/recorder/lookup.c \
	mpir/recorder/lookup.h \
	mpir/recorder/names.c mpir/recorder/names.h \
	mpir/recorder/nested.c mpir/recorder/nested.h \
	mpir/recorder/operations.h \
	mpir/recorder/profiler.c \
	mpir/recorder/profiler.h \
	mpir/recorder/requests.h \
	mpir/recorder/routes.c \
	mpir/recorder/routes.h \
	mpir/recorder/spares.h \
	mpir/recorder/state.h \
	mpir/recorder/streak.h \
	mpir/recorder/threads.h \
	mpir/recorder/timing.c mpir/recorder/timing.h mpir/recorder/timing_state.h \
	mpir/recorder/traits.h \
	mpir/recorder/trampoline.h

# common_calls.c includes these.
EXTRA_libmpiwhy_recorder_la_SOURCES = \
	mpir/recorder/call.c \
	mpir/recorder/contexts.c \
	mpir/recorder/datatypes.c \
	mpir/recorder/entry_point.c mpir/recorder/entry_point.h \
	mpir/recorder/failed_polls.c \
	mpir/recorder/habits.c \
	mpir/recorder/handlers/collectives.c \
	mpir/recorder/handlers/completion.c \
	mpir/recorder/handlers/messages.c \
	mpir/recorder/handlers/perform.c \
	mpir/recorder/handlers/repeats.c \
	mpir/recorder/heap.c mpir/recorder/heap.h \
	mpir/recorder/intercept.c \
	mpir/recorder/journal.c \
	mpir/recorder/ledger.c \
	mpir/recorder/operations.c \
	mpir/recorder/request_arrays.c mpir/recorder/request_arrays.h \
	mpir/recorder/requests.c \
	mpir/recorder/spares.c \
	mpir/recorder/stack.c mpir/recorder/stack.h \
	mpir/recorder/state.c \
	mpir/recorder/streak.c \
	mpir/recorder/threads.c \
	mpir/recorder/wrappers.c

BUILT_SOURCES += mpir/recorder/fortran_names.inc
CLEANFILES += mpir/recorder/fortran_names.inc
mpir/recorder/fortran_names.inc: $(srcdir)/mpir/recorder/calls.def
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(SED) -n 's/^CALL[A-Z_]*(\([A-Za-z_]*\),.*/"stubs \1\\n"/p' $(srcdir)/mpir/recorder/calls.def | \
		tr A-Z a-z >$@
