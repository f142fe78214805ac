libmpiwhy_a_SOURCES += \
	debugger-shim/snapshot/queues.c debugger-shim/snapshot/queues.h
