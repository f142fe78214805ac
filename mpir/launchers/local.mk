libmpiwhy_a_SOURCES += \
	mpir/launchers/command_edit.c mpir/launchers/command_edit.h \
	mpir/launchers/generic.c \
	mpir/launchers/hydra.c \
	mpir/launchers/job.c mpir/launchers/job.h \
	mpir/launchers/job_key.c mpir/launchers/job_key.h \
	mpir/launchers/job_root.c mpir/launchers/job_root.h \
	mpir/launchers/launcher.c mpir/launchers/launcher.h \
	mpir/launchers/leftovers.c mpir/launchers/leftovers.h \
	mpir/launchers/local_job.c mpir/launchers/local_job.h \
	mpir/launchers/task_to_rank.c mpir/launchers/task_to_rank.h \
	mpir/launchers/openmpi.c \
	mpir/launchers/proc_tree.c mpir/launchers/proc_tree.h \
	mpir/launchers/process_id.c mpir/launchers/process_id.h \
	mpir/launchers/slurm.c mpir/launchers/slurm.h \
	mpir/launchers/tcp_connections.c mpir/launchers/tcp_connections.h \
	mpir/launchers/uses_mpi.c mpir/launchers/uses_mpi.h \
	mpir/launchers/world.c mpir/launchers/world.h \
	mpir/launchers/rank_search.c mpir/launchers/rank_search.h
