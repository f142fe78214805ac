libmpiwhy_a_SOURCES += \
	common/array.h \
	common/cleanup.h \
	common/colour.c common/colour.h \
	common/descriptors.c common/descriptors.h \
	common/error.c common/error.h \
	common/install.c common/install.h \
	common/libraries.h \
	common/rankset.c common/rankset.h \
	common/text.c common/text.h \
	common/triples.c common/triples.h

AM_CPPFLAGS += -DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
# A tree that is configured again for other directories must not keep the old ones.
common/install.$(OBJEXT): Makefile
