libmpiwhy_a_SOURCES += \
	debugger-shim/mqs_host/callbacks.c debugger-shim/mqs_host/callbacks.h \
	debugger-shim/mqs_host/message_contents.c debugger-shim/mqs_host/message_contents.h \
	debugger-shim/mqs_host/dll.c debugger-shim/mqs_host/dll.h \
	debugger-shim/mqs_host/isolated_dll.c debugger-shim/mqs_host/isolated_dll.h \
	debugger-shim/mqs_host/iterate.c debugger-shim/mqs_host/iterate.h \
	debugger-shim/mqs_host/queue_builder.c debugger-shim/mqs_host/queue_builder.h \
	debugger-shim/mqs_host/vendor_dll.c debugger-shim/mqs_host/vendor_dll.h \
	debugger-shim/mqs_host/vendor_quirks.c debugger-shim/mqs_host/vendor_quirks.h \
	debugger-shim/mqs_host/queue_reader.c debugger-shim/mqs_host/queue_reader.h \
	debugger-shim/mqs_host/session.c debugger-shim/mqs_host/session.h
