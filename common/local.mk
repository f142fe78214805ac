libmpiwhy_a_SOURCES += \
	common/cleanup.h \
	common/error.c common/error.h \
	common/install.c common/install.h \
	common/libraries.h \
	common/text.c common/text.h

AM_CPPFLAGS += -DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
