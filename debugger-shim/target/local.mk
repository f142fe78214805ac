libmpiwhy_a_SOURCES += \
	debugger-shim/target/binary.c debugger-shim/target/binary.h \
	debugger-shim/target/binary_private.h \
	debugger-shim/target/callee.c debugger-shim/target/callee.h \
	debugger-shim/target/cfi.c debugger-shim/target/cfi.h \
	debugger-shim/target/cgroup_oom.c debugger-shim/target/cgroup_oom.h \
	debugger-shim/target/classify_library.c \
	debugger-shim/target/core.c debugger-shim/target/core.h \
	debugger-shim/target/core_binaries.c debugger-shim/target/core_binaries.h \
	debugger-shim/target/core_notes.c debugger-shim/target/core_notes.h \
	debugger-shim/target/debug_file.c debugger-shim/target/debug_file.h \
	debugger-shim/target/debug_info.h \
	debugger-shim/target/dwarf_expression.c debugger-shim/target/dwarf_expression.h \
	debugger-shim/target/demangle.c debugger-shim/target/demangle.h \
	debugger-shim/target/frame_pointer.c debugger-shim/target/frame_pointer.h \
	debugger-shim/target/cgroup_freezer.c debugger-shim/target/cgroup_freezer.h \
	debugger-shim/target/syscall_restart.c debugger-shim/target/syscall_restart.h \
	debugger-shim/target/jumps.c debugger-shim/target/jumps.h \
	debugger-shim/target/compile_unit.c debugger-shim/target/compile_unit.h \
	debugger-shim/target/thread_local.c debugger-shim/target/thread_local.h \
	debugger-shim/target/fortran_call_line.c debugger-shim/target/fortran_call_line.h \
	debugger-shim/target/fortran_source.c debugger-shim/target/fortran_source.h \
	debugger-shim/target/line_info.c debugger-shim/target/line_info.h \
	debugger-shim/target/lookup_cache.c debugger-shim/target/lookup_cache.h \
	debugger-shim/target/maps.c debugger-shim/target/maps.h \
	debugger-shim/target/memory.c debugger-shim/target/memory.h \
	debugger-shim/target/fd_type.c debugger-shim/target/fd_type.h \
	debugger-shim/target/perf_sampler.c debugger-shim/target/perf_sampler.h \
	debugger-shim/target/process.c debugger-shim/target/process.h \
	debugger-shim/target/ptrace_denied.c debugger-shim/target/ptrace_denied.h \
	debugger-shim/target/consistent_read.c debugger-shim/target/consistent_read.h \
	debugger-shim/target/process_sample.c debugger-shim/target/process_sample.h \
	debugger-shim/target/stop_threads.c debugger-shim/target/stop_threads.h \
	debugger-shim/target/symbol_index.c debugger-shim/target/symbol_index.h \
	debugger-shim/target/symbols.c debugger-shim/target/symbols.h \
	debugger-shim/target/thread_copy.c debugger-shim/target/thread_copy.h \
	debugger-shim/target/tracee.c debugger-shim/target/tracee.h \
	debugger-shim/target/tracer.c debugger-shim/target/tracer.h \
	debugger-shim/target/trusted_code.c debugger-shim/target/trusted_code.h \
	debugger-shim/target/dwarf_types.c debugger-shim/target/dwarf_types.h \
	debugger-shim/target/read_unstopped.c debugger-shim/target/read_unstopped.h \
	debugger-shim/target/unwind.c debugger-shim/target/unwind.h
