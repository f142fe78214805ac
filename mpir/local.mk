libmpiwhy_a_SOURCES += \
	mpir/launchers/generic.c \
	mpir/launchers/hydra.c \
	mpir/launchers/job.c mpir/launchers/job.h \
	mpir/launchers/launcher.c mpir/launchers/launcher.h \
	mpir/launchers/mpi_user.c mpir/launchers/mpi_user.h \
	mpir/launchers/openmpi.c \
	mpir/launchers/origin.c mpir/launchers/origin.h \
	mpir/launchers/proc.c mpir/launchers/proc.h \
	mpir/launchers/slurm.c \
	mpir/launchers/worlds.c mpir/launchers/worlds.h
