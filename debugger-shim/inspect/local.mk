libmpiwhy_a_SOURCES += \
	debugger-shim/inspect/exit_status.h \
	debugger-shim/inspect/until_verdict.c debugger-shim/inspect/until_verdict.h
