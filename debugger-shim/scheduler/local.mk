libmpiwhy_a_SOURCES += \
	debugger-shim/scheduler/slurm/commands.c debugger-shim/scheduler/slurm/commands.h \
	debugger-shim/cluster/select_job.c debugger-shim/cluster/select_job.h \
	debugger-shim/scheduler/slurm/operations.c debugger-shim/scheduler/slurm/steps.h
