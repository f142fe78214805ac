pkglib_LTLIBRARIES += libmpiwhy-recorder.la
libmpiwhy_recorder_la_LDFLAGS = $(LIBC_ONLY_LDFLAGS)

# The DLL needs the recorder's DWARF. Vector moves of fields that were just stored one by one stall the processor.
libmpiwhy_recorder_la_CFLAGS = $(LIBC_ONLY_CFLAGS) -g -fno-tree-vectorize
# Link-time optimisation cannot see the symbols that assembly defines. This must follow the builder's own flags.
$(libmpiwhy_recorder_la_OBJECTS): override CFLAGS += -fno-lto
libmpiwhy_recorder_la_SOURCES = \
	mpir/recorder/abi.c mpir/recorder/abi.h \
	mpir/recorder/calls.def \
	mpir/recorder/compiler.h \
	mpir/recorder/dlopen_wrapper.c \
	mpir/recorder/dlsym_wrapper.c mpir/recorder/dlsym_wrapper.h \
	mpir/recorder/elf_image.c mpir/recorder/elf_image.h \
	mpir/error_protocol.h \
	mpir/recorder/errors.c mpir/recorder/errors.h \
	mpir/recorder/exit_record.c \
	mpir/recorder/fastpath/clock.c mpir/recorder/fastpath/clock.h \
	mpir/recorder/fortran.c mpir/recorder/fortran.h \
	mpir/recorder/groups.c mpir/recorder/groups.h \
	mpir/recorder/handlers/constructors.c \
	mpir/recorder/handlers/handlers.h \
	mpir/recorder/handlers/init_finalize.c \
	mpir/recorder/handlers/windows.c \
	mpir/recorder/hold_client.c mpir/recorder/hold_client.h \
	mpir/recorder/scan_imports.c mpir/recorder/scan_imports.h \
	mpir/recorder/intercomm_links.c mpir/recorder/intercomm_links.h \
	mpir/recorder/loops.c mpir/recorder/loops.h \
	mpir/recorder/mpix_calls.c \
	mpir/recorder/neighbors.c mpir/recorder/neighbors.h \
	mpir/recorder/nested_calls.c mpir/recorder/nested_calls.h \
	mpir/recorder/next_symbol.c mpir/recorder/next_symbol.h \
	mpir/recorder/user_callback_flag.c mpir/recorder/user_callback_flag.h \
	mpir/recorder/peer_counts.c mpir/recorder/peer_counts.h \
	$(RECORDER_PATH_SOURCES) \
	mpir/recorder/pmpi_tools.c mpir/recorder/pmpi_tools.h \
	mpir/recorder/python_hook.c mpir/recorder/python_hook.h \
	mpir/recorder/symbol_lookup.c mpir/recorder/symbol_lookup.h \
	mpir/recorder/symbol_names.c mpir/recorder/symbol_names.h \
	mpir/recorder/timing.c mpir/recorder/timing.h \
	mpir/recorder/timing_state.h \
	mpir/recorder/traits.h \
	mpir/recorder/trampoline.h \
	mpir/recorder/unity.c

# The benchmark links these too.
RECORDER_PATH_SOURCES = \
	mpir/path_protocol.h \
	mpir/recorder/paths/call_path.c mpir/recorder/paths/call_path.h \
	mpir/recorder/paths/eh_frame.c mpir/recorder/paths/eh_frame.h \
	mpir/recorder/paths/loaded_code.c mpir/recorder/paths/loaded_code.h \
	mpir/recorder/paths/path_copy.c mpir/recorder/paths/path_copy.h \
	mpir/recorder/paths/path_log.c mpir/recorder/paths/path_log.h \
	mpir/recorder/paths/path_tree.c mpir/recorder/paths/path_tree.h \
	mpir/recorder/paths/python_path.c mpir/recorder/paths/python_path.h \
	mpir/recorder/paths/python_place.c mpir/recorder/paths/python_place.h \
	mpir/recorder/paths/readable.c mpir/recorder/paths/readable.h \
	mpir/recorder/paths/unwind_rule.c mpir/recorder/paths/unwind_rule.h \
	common/python_layout.c common/python_lines.c

# unity.c includes these.
EXTRA_libmpiwhy_recorder_la_SOURCES = \
	mpir/recorder/call.c mpir/recorder/call.h \
	mpir/recorder/contexts.c mpir/recorder/contexts.h \
	mpir/recorder/datatypes.c mpir/recorder/datatypes.h \
	mpir/recorder/stack_switch_stub.c mpir/recorder/stack_switch_stub.h \
	mpir/recorder/fastpath/send_recv_wait.c mpir/recorder/fastpath/send_recv_wait.h \
	mpir/recorder/fastpath/call_cache.c mpir/recorder/fastpath/call_cache.h \
	mpir/recorder/fastpath/journal.c mpir/recorder/fastpath/journal.h \
	mpir/recorder/fastpath/poll_cache.c mpir/recorder/fastpath/poll_cache.h \
	mpir/recorder/fastpath/poll_loop.c mpir/recorder/fastpath/poll_loop.h \
	mpir/recorder/fastpath/request_arrays.c mpir/recorder/fastpath/request_arrays.h \
	mpir/recorder/handlers/collectives.c \
	mpir/recorder/handlers/common.c mpir/recorder/handlers/common.h \
	mpir/recorder/handlers/completion.c mpir/recorder/handlers/completion.h \
	mpir/recorder/handlers/messages.c mpir/recorder/handlers/messages.h \
	mpir/recorder/intercept.c mpir/recorder/intercept.h \
	mpir/recorder/message_counts.c mpir/recorder/message_counts.h \
	mpir/recorder/operations.c mpir/recorder/operations.h \
	mpir/recorder/private_heap.c mpir/recorder/private_heap.h \
	mpir/recorder/private_stack.c mpir/recorder/private_stack.h \
	mpir/recorder/requests.c mpir/recorder/requests.h \
	mpir/recorder/state.c mpir/recorder/state.h \
	mpir/recorder/threads.c mpir/recorder/threads.h \
	mpir/recorder/wrappers.c

BUILT_SOURCES += mpir/recorder/fortran_names.inc
CLEANFILES += mpir/recorder/fortran_names.inc
mpir/recorder/fortran_names.inc: $(srcdir)/mpir/recorder/calls.def
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(SED) -n 's/^CALL[A-Z_]*(\([A-Za-z_]*\),.*/"stubs \1\\n"/p' $(srcdir)/mpir/recorder/calls.def | \
		tr A-Z a-z >$@
