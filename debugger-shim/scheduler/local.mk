libmpiwhy_a_SOURCES += \
	debugger-shim/scheduler/slurm/commands.c debugger-shim/scheduler/slurm/commands.h \
	debugger-shim/scheduler/slurm/select_job.c debugger-shim/scheduler/slurm/select_job.h \
	debugger-shim/scheduler/slurm/steps.c debugger-shim/scheduler/slurm/steps.h
