pkglib_LTLIBRARIES += libmpiwhy-mqd.la
libmpiwhy_mqd_la_CFLAGS = $(GUEST_CFLAGS)
libmpiwhy_mqd_la_LDFLAGS = $(GUEST_LINK)
libmpiwhy_mqd_la_SOURCES = \
	mqd/debugger.c mqd/debugger.h \
	mqd/entry_points.c mqd/mqs.h mqd/mqsx.h mqd/record.h \
	mqd/source.c mqd/source.h \
	mqd/sources/recorder.c mqd/sources/recorder.h mqd/sources/recorder_view.c \
	mqd/sources/recorder_layout.c mqd/sources/recorder_layout.h \
	mqd/vector.c mqd/vector.h
