libmpiwhy_a_SOURCES += \
	debugger-shim/scheduler/host_pid.h \
	debugger-shim/scheduler/scheduler.c debugger-shim/scheduler/scheduler.h \
	debugger-shim/scheduler/slurm/commands.c debugger-shim/scheduler/slurm/commands.h \
	debugger-shim/scheduler/slurm/operations.c
