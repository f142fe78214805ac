libmpiwhy_a_SOURCES += \
	debugger-shim/collect/collect.c debugger-shim/collect/collect.h \
	debugger-shim/collect/collect_cores.c \
	debugger-shim/collect/connected_jobs.c debugger-shim/collect/connected_jobs.h \
	debugger-shim/collect/core_proctable.c debugger-shim/collect/core_proctable.h \
	debugger-shim/collect/ended_ranks.c debugger-shim/collect/ended_ranks.h \
	debugger-shim/collect/errors/cxx_exceptions.c debugger-shim/collect/errors/cxx_exceptions.h \
	debugger-shim/collect/errors/cxx_globals.c debugger-shim/collect/errors/cxx_globals.h \
	debugger-shim/collect/errors/cxx_object.c debugger-shim/collect/errors/cxx_object.h \
	debugger-shim/collect/errors/error_classes.def \
	debugger-shim/collect/errors/log_file.c debugger-shim/collect/errors/log_file.h \
	debugger-shim/collect/errors/log_line.c debugger-shim/collect/errors/log_line.h \
	debugger-shim/collect/errors/logged.c debugger-shim/collect/errors/logged.h \
	debugger-shim/collect/errors/python_exceptions.c debugger-shim/collect/errors/python_exceptions.h \
	debugger-shim/collect/errors/python_source.c debugger-shim/collect/errors/python_source.h \
	debugger-shim/collect/errors/read_errors.c debugger-shim/collect/errors/read_errors.h \
	debugger-shim/collect/errors/recorded.c debugger-shim/collect/errors/recorded.h \
	debugger-shim/collect/errors/signal_number.c debugger-shim/collect/errors/signal_number.h \
	debugger-shim/collect/errors/signals.c debugger-shim/collect/errors/signals.h \
	debugger-shim/collect/errors/traceback.c debugger-shim/collect/errors/traceback.h \
	debugger-shim/collect/errors/traceback_origin.c debugger-shim/collect/errors/traceback_origin.h \
	debugger-shim/collect/exit_records.c debugger-shim/collect/exit_records.h \
	debugger-shim/collect/mpi_names.c debugger-shim/collect/mpi_names.h \
	debugger-shim/collect/mpi_rank.c debugger-shim/collect/mpi_rank.h \
	debugger-shim/collect/paths/path_source.h \
	debugger-shim/collect/paths/path_stacks.c debugger-shim/collect/paths/path_stacks.h \
	debugger-shim/collect/paths/path_tokens.c debugger-shim/collect/paths/path_tokens.h \
	debugger-shim/collect/paths/read_paths.c debugger-shim/collect/paths/read_paths.h \
	debugger-shim/collect/rank_cache.c debugger-shim/collect/rank_cache.h \
	debugger-shim/collect/read_connections.c debugger-shim/collect/read_connections.h \
	debugger-shim/collect/read_rank.c debugger-shim/collect/read_rank.h \
	debugger-shim/collect/read_variables.c debugger-shim/collect/read_variables.h \
	debugger-shim/collect/resources/children.c \
	debugger-shim/collect/resources/descriptors.c \
	debugger-shim/collect/resources/file_locks.c \
	debugger-shim/collect/resources/node_index.c debugger-shim/collect/resources/node_index.h \
	debugger-shim/collect/resources/read_resources.c debugger-shim/collect/resources/read_resources.h \
	debugger-shim/collect/resources/readers.h \
	debugger-shim/collect/resources/thread_waits.c \
	debugger-shim/collect/resources/unix_socket.c debugger-shim/collect/resources/unix_socket.h \
	debugger-shim/collect/stop_choice.c debugger-shim/collect/stop_choice.h \
	debugger-shim/collect/symbolize.c debugger-shim/collect/symbolize.h \
	debugger-shim/collect/local_to_job_ids.c debugger-shim/collect/local_to_job_ids.h
