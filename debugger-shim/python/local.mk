libmpiwhy_a_SOURCES += \
	debugger-shim/python/arrays.c debugger-shim/python/arrays.h \
	debugger-shim/python/code.c debugger-shim/python/code.h \
	debugger-shim/python/dict.c debugger-shim/python/dict.h \
	debugger-shim/python/exceptions.c debugger-shim/python/exceptions.h \
	debugger-shim/python/frames.c debugger-shim/python/frames.h \
	debugger-shim/python/interpreter.c debugger-shim/python/interpreter.h \
	debugger-shim/python/locations.c debugger-shim/python/locations.h \
	debugger-shim/python/locks.c debugger-shim/python/locks.h \
	debugger-shim/python/methods.c debugger-shim/python/methods.h \
	debugger-shim/python/native_stack.c debugger-shim/python/native_stack.h \
	debugger-shim/python/numbers.c debugger-shim/python/numbers.h \
	debugger-shim/python/object.c debugger-shim/python/object.h \
	debugger-shim/python/parts.c debugger-shim/python/parts.h \
	debugger-shim/python/place_frames.c debugger-shim/python/place_frames.h \
	debugger-shim/python/repr.c debugger-shim/python/repr.h \
	debugger-shim/python/sample.c debugger-shim/python/sample.h \
	debugger-shim/python/variables.c debugger-shim/python/variables.h
