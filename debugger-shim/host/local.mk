libmpiwhy_a_SOURCES += \
	debugger-shim/host/callbacks.c debugger-shim/host/callbacks.h \
	debugger-shim/host/contents.c debugger-shim/host/contents.h \
	debugger-shim/host/dll.c debugger-shim/host/dll.h \
	debugger-shim/host/isolate.c debugger-shim/host/isolate.h \
	debugger-shim/host/listing.c debugger-shim/host/listing.h \
	debugger-shim/host/named_dll.c debugger-shim/host/named_dll.h \
	debugger-shim/host/quirks.c debugger-shim/host/quirks.h \
	debugger-shim/host/reader.c debugger-shim/host/reader.h \
	debugger-shim/host/session.c debugger-shim/host/session.h \
	debugger-shim/host/walk.c debugger-shim/host/walk.h
