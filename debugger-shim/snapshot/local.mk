libmpiwhy_a_SOURCES += \
	debugger-shim/snapshot/anomaly.c debugger-shim/snapshot/anomaly.h \
	debugger-shim/snapshot/call_kinds.c debugger-shim/snapshot/call_kinds.h \
	debugger-shim/snapshot/compare.c debugger-shim/snapshot/compare.h \
	debugger-shim/snapshot/decode.c debugger-shim/snapshot/decode.h \
	debugger-shim/snapshot/encode.c debugger-shim/snapshot/encode.h \
	debugger-shim/snapshot/decode_fields.c debugger-shim/snapshot/decode_fields.h \
	debugger-shim/snapshot/environment.h \
	debugger-shim/snapshot/file.c debugger-shim/snapshot/file.h \
	debugger-shim/snapshot/history.c debugger-shim/snapshot/history.h \
	debugger-shim/snapshot/idle_threads.c debugger-shim/snapshot/idle_threads.h \
	debugger-shim/snapshot/intercomm_records.c debugger-shim/snapshot/intercomm_records.h \
	debugger-shim/snapshot/intercomm_pairing.c debugger-shim/snapshot/intercomm_pairing.h \
	debugger-shim/snapshot/json_stream.c debugger-shim/snapshot/json_stream.h \
	debugger-shim/snapshot/library.c debugger-shim/snapshot/library.h \
	debugger-shim/snapshot/queues.c debugger-shim/snapshot/queues.h \
	debugger-shim/snapshot/rank_error.c debugger-shim/snapshot/rank_error.h \
	debugger-shim/snapshot/recorder_table.c debugger-shim/snapshot/recorder_table.h \
	debugger-shim/snapshot/resource.c debugger-shim/snapshot/resource.h \
	debugger-shim/snapshot/resources.def \
	debugger-shim/snapshot/schema.c debugger-shim/snapshot/schema.h \
	debugger-shim/snapshot/schema_private.h \
	debugger-shim/snapshot/schema_record.c \
	debugger-shim/snapshot/schema_walk.c \
	debugger-shim/snapshot/snapshot.c debugger-shim/snapshot/snapshot.h \
	debugger-shim/snapshot/stack.c debugger-shim/snapshot/stack.h \
	debugger-shim/snapshot/trim_groups.c debugger-shim/snapshot/trim_groups.h \
	debugger-shim/snapshot/validate.c debugger-shim/snapshot/validate.h \
	debugger-shim/snapshot/variable.h \
	debugger-shim/snapshot/variable_path.c debugger-shim/snapshot/variable_path.h \
	debugger-shim/snapshot/wire.h \
	debugger-shim/snapshot/wire_encode.c \
	debugger-shim/snapshot/wire_merge.c
