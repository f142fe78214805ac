libmpiwhy_a_SOURCES += \
	debugger-shim/mqs_host/callbacks.c debugger-shim/mqs_host/callbacks.h \
	debugger-shim/mqs_host/contents.c debugger-shim/mqs_host/contents.h \
	debugger-shim/mqs_host/dll.c debugger-shim/mqs_host/dll.h \
	debugger-shim/mqs_host/isolate.c debugger-shim/mqs_host/isolate.h \
	debugger-shim/mqs_host/iterate.c debugger-shim/mqs_host/iterate.h \
	debugger-shim/mqs_host/listing.c debugger-shim/mqs_host/listing.h \
	debugger-shim/mqs_host/named_dll.c debugger-shim/mqs_host/named_dll.h \
	debugger-shim/mqs_host/quirks.c debugger-shim/mqs_host/quirks.h \
	debugger-shim/mqs_host/reader.c debugger-shim/mqs_host/reader.h \
	debugger-shim/mqs_host/session.c debugger-shim/mqs_host/session.h
