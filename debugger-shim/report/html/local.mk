libmpiwhy_a_SOURCES += \
	debugger-shim/report/html/columns.c debugger-shim/report/html/columns.h \
	debugger-shim/report/html/document.c debugger-shim/report/html/document.h \
	debugger-shim/report/html/findings.c debugger-shim/report/html/findings.h \
	debugger-shim/report/html/frames.c debugger-shim/report/html/frames.h \
	debugger-shim/report/html/locations.c debugger-shim/report/html/locations.h \
	debugger-shim/report/html/page.c debugger-shim/report/html/page.h \
	debugger-shim/report/html/rank_details.c debugger-shim/report/html/rank_details.h \
	debugger-shim/report/html/rank_tables.c debugger-shim/report/html/rank_tables.h \
	debugger-shim/report/html/string_table.c debugger-shim/report/html/string_table.h

# The application, which document.c builds into the program.
PAGE_APP = \
	debugger-shim/report/html/app/address.js \
	debugger-shim/report/html/app/anomaly_timeline.js \
	debugger-shim/report/html/app/call_path.js \
	debugger-shim/report/html/app/data.js \
	debugger-shim/report/html/app/dom.js \
	debugger-shim/report/html/app/findings.js \
	debugger-shim/report/html/app/format.js \
	debugger-shim/report/html/app/graph.js \
	debugger-shim/report/html/app/graph_layout.js \
	debugger-shim/report/html/app/main.js \
	debugger-shim/report/html/app/page.css \
	debugger-shim/report/html/app/page.html \
	debugger-shim/report/html/app/queues.js \
	debugger-shim/report/html/app/rank_panel.js \
	debugger-shim/report/html/app/source.js \
	debugger-shim/report/html/app/stacks.js \
	debugger-shim/report/html/app/variables.js
EXTRA_DIST += $(PAGE_APP)
debugger-shim/report/html/document.$(OBJEXT): $(PAGE_APP)
