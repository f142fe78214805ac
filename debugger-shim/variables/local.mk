libmpiwhy_a_SOURCES += \
	debugger-shim/variables/array.c debugger-shim/variables/array.h \
	debugger-shim/variables/assignments.c debugger-shim/variables/assignments.h \
	debugger-shim/variables/declaration.c debugger-shim/variables/declaration.h \
	debugger-shim/variables/die.c debugger-shim/variables/die.h \
	debugger-shim/variables/doubtful_location.c debugger-shim/variables/doubtful_location.h \
	debugger-shim/variables/dropped_stores.c debugger-shim/variables/dropped_stores.h \
	debugger-shim/variables/entry_value.c debugger-shim/variables/entry_value.h \
	debugger-shim/variables/format_object.c debugger-shim/variables/format_object.h \
	debugger-shim/variables/user_frames.c debugger-shim/variables/user_frames.h \
	debugger-shim/variables/globals.c debugger-shim/variables/globals.h \
	debugger-shim/variables/locals.c debugger-shim/variables/locals.h \
	debugger-shim/variables/members.c debugger-shim/variables/members.h \
	debugger-shim/variables/object.c debugger-shim/variables/object.h \
	debugger-shim/variables/read_named.c \
	debugger-shim/variables/read_scalars.c \
	debugger-shim/variables/scalar.c debugger-shim/variables/scalar.h \
	debugger-shim/variables/slot_accesses.c debugger-shim/variables/slot_accesses.h \
	debugger-shim/variables/unset_value.c debugger-shim/variables/unset_value.h \
	debugger-shim/variables/read.h
