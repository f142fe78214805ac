libmpiwhy_a_SOURCES += \
	debugger-shim/report/build_hints.c debugger-shim/report/build_hints.h \
	debugger-shim/report/call_path.c debugger-shim/report/call_path.h \
	debugger-shim/report/comm_names.c debugger-shim/report/comm_names.h \
	debugger-shim/report/environment.c debugger-shim/report/environment.h \
	debugger-shim/report/explain_finding.c \
	debugger-shim/report/first_error.c debugger-shim/report/first_error.h \
	debugger-shim/report/format.c debugger-shim/report/format.h \
	debugger-shim/report/format_waits.c debugger-shim/report/format_waits.h \
	debugger-shim/report/graph/class_graph.c debugger-shim/report/graph/class_graph.h \
	debugger-shim/report/graph/dot.c debugger-shim/report/graph/dot.h \
	debugger-shim/report/graph/labels.c debugger-shim/report/graph/labels.h \
	debugger-shim/report/library_help.c debugger-shim/report/library_help.h \
	debugger-shim/report/json.c debugger-shim/report/json.h \
	debugger-shim/report/options.h \
	debugger-shim/report/resource_help.c \
	debugger-shim/report/resources.c debugger-shim/report/resources.h \
	debugger-shim/report/pickle.c debugger-shim/report/pickle.h \
	debugger-shim/report/source_files.c debugger-shim/report/source_files.h \
	debugger-shim/report/select_values.c \
	debugger-shim/report/shown_frames.c debugger-shim/report/shown_frames.h \
	debugger-shim/report/stack_tree.c debugger-shim/report/stack_tree.h \
	debugger-shim/report/table.c debugger-shim/report/table.h \
	debugger-shim/report/unreachable_nodes.c debugger-shim/report/unreachable_nodes.h \
	debugger-shim/report/value_groups.c debugger-shim/report/value_groups.h \
	debugger-shim/report/values.c debugger-shim/report/values.h
