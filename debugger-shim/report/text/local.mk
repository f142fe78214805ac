libmpiwhy_a_SOURCES += \
	debugger-shim/report/text/anomalies.c debugger-shim/report/text/anomalies.h \
	debugger-shim/report/text/diagnosis.c debugger-shim/report/text/diagnosis.h \
	debugger-shim/report/text/diagnosis_notes.c \
	debugger-shim/report/text/evidence.c debugger-shim/report/text/evidence.h \
	debugger-shim/report/text/evidence_list.c debugger-shim/report/text/evidence_list.h \
	debugger-shim/report/text/evidence_of_environment.c \
	debugger-shim/report/text/evidence_of_outside.c \
	debugger-shim/report/text/evidence_of_past.c \
	debugger-shim/report/text/evidence_of_present.c \
	debugger-shim/report/text/evidence_of_running.c \
	debugger-shim/report/text/evidence_text.c debugger-shim/report/text/evidence_text.h \
	debugger-shim/report/text/jobs.c \
	debugger-shim/report/text/listings.h \
	debugger-shim/report/text/notes.c debugger-shim/report/text/notes.h \
	debugger-shim/report/text/queues.c \
	debugger-shim/report/text/ranks.c \
	debugger-shim/report/text/running.c debugger-shim/report/text/running.h \
	debugger-shim/report/text/variables.c debugger-shim/report/text/variables.h \
	debugger-shim/report/text/stacks.c \
	debugger-shim/report/text/wait_classes.c debugger-shim/report/text/wait_classes.h
