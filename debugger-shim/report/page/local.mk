libmpiwhy_a_SOURCES += \
	debugger-shim/report/page/columns.c debugger-shim/report/page/columns.h \
	debugger-shim/report/page/details.c debugger-shim/report/page/details.h \
	debugger-shim/report/page/document.c debugger-shim/report/page/document.h \
	debugger-shim/report/page/frames.c debugger-shim/report/page/frames.h \
	debugger-shim/report/page/page.c \
	debugger-shim/report/page/places.c debugger-shim/report/page/places.h \
	debugger-shim/report/page/source_files.c debugger-shim/report/page/source_files.h \
	debugger-shim/report/page/texts.c debugger-shim/report/page/texts.h

# document.c builds these in.
PAGE_PARTS = \
	debugger-shim/report/page/page.html \
	debugger-shim/report/page/page.css \
	debugger-shim/report/page/data.js \
	debugger-shim/report/page/elements.js \
	debugger-shim/report/page/findings.js \
	debugger-shim/report/page/graph.js \
	debugger-shim/report/page/inspector.js \
	debugger-shim/report/page/layout.js \
	debugger-shim/report/page/main.js \
	debugger-shim/report/page/queues.js \
	debugger-shim/report/page/source.js \
	debugger-shim/report/page/stacks.js \
	debugger-shim/report/page/timeline.js
EXTRA_DIST += $(PAGE_PARTS)
debugger-shim/report/page/document.$(OBJEXT): $(PAGE_PARTS)

if HAVE_CHECK
check_PROGRAMS += tests/diagnose/test_folding tests/diagnose/draw_large_job
tests_diagnose_test_folding_LDADD = $(UNIT_LIBS)
tests_diagnose_test_folding_SOURCES = $(FAKE_JOB) tests/diagnose/test_folding.c
tests_diagnose_draw_large_job_LDADD = $(SHIM_LIBS)
tests_diagnose_draw_large_job_SOURCES = $(HALO_JOB) tests/diagnose/draw_large_job.c
endif
