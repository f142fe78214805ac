libmpiwhy_a_SOURCES += \
	debugger-shim/collect/collect.c debugger-shim/collect/collect.h \
	debugger-shim/collect/collect_cores.c \
	debugger-shim/collect/connected_jobs.c debugger-shim/collect/connected_jobs.h \
	debugger-shim/collect/core_proctable.c debugger-shim/collect/core_proctable.h \
	debugger-shim/collect/exit_records.c debugger-shim/collect/exit_records.h \
	debugger-shim/collect/mpi_rank.c debugger-shim/collect/mpi_rank.h \
	debugger-shim/collect/rank_cache.c debugger-shim/collect/rank_cache.h \
	debugger-shim/collect/read_rank.c debugger-shim/collect/read_rank.h \
	debugger-shim/collect/read_variables.c debugger-shim/collect/read_variables.h \
	debugger-shim/collect/stop_choice.c debugger-shim/collect/stop_choice.h \
	debugger-shim/collect/symbolize.c debugger-shim/collect/symbolize.h \
	debugger-shim/collect/local_to_job_ids.c debugger-shim/collect/local_to_job_ids.h
