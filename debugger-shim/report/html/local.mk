libmpiwhy_a_SOURCES += \
	debugger-shim/report/html/columns.c debugger-shim/report/html/columns.h \
	debugger-shim/report/html/document.c debugger-shim/report/html/document.h \
	debugger-shim/report/html/frames.c debugger-shim/report/html/frames.h \
	debugger-shim/report/html/locations.c debugger-shim/report/html/locations.h \
	debugger-shim/report/html/page.c \
	debugger-shim/report/html/ranks.c debugger-shim/report/html/ranks.h \
	debugger-shim/report/html/source_files.c debugger-shim/report/html/source_files.h \
	debugger-shim/report/html/string_table.c debugger-shim/report/html/string_table.h

# document.c builds these in.
PAGE_PARTS = \
	debugger-shim/report/html/page.html \
	debugger-shim/report/html/page.css \
	debugger-shim/report/html/data.js \
	debugger-shim/report/html/elements.js \
	debugger-shim/report/html/findings.js \
	debugger-shim/report/html/graph.js \
	debugger-shim/report/html/inspector.js \
	debugger-shim/report/html/layout.js \
	debugger-shim/report/html/main.js \
	debugger-shim/report/html/queues.js \
	debugger-shim/report/html/source.js \
	debugger-shim/report/html/stacks.js \
	debugger-shim/report/html/timeline.js
EXTRA_DIST += $(PAGE_PARTS)
debugger-shim/report/html/document.$(OBJEXT): $(PAGE_PARTS)
