libmpiwhy_a_SOURCES += \
	debugger-shim/watch/async_output.c debugger-shim/watch/async_output.h \
	debugger-shim/watch/event.c debugger-shim/watch/event.h \
	debugger-shim/watch/event_sink.c debugger-shim/watch/event_sink.h \
	debugger-shim/watch/heartbeat.c debugger-shim/watch/heartbeat.h \
	debugger-shim/watch/kill_job.c debugger-shim/watch/kill_job.h \
	debugger-shim/watch/loop.c debugger-shim/watch/loop.h \
	debugger-shim/watch/main.c debugger-shim/watch/main.h \
	debugger-shim/watch/next_command.c debugger-shim/watch/next_command.h \
	debugger-shim/watch/notifier.c debugger-shim/watch/notifier.h \
	debugger-shim/watch/options.h \
	debugger-shim/watch/progress.c debugger-shim/watch/progress.h \
	debugger-shim/watch/running_notices.c debugger-shim/watch/running_notices.h \
	debugger-shim/watch/schedule.c debugger-shim/watch/schedule.h \
	debugger-shim/watch/sibling_jobs.c debugger-shim/watch/sibling_jobs.h \
	debugger-shim/watch/warnings.c debugger-shim/watch/warnings.h \
	debugger-shim/watch/watched_job.c debugger-shim/watch/watched_job.h
