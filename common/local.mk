libmpiwhy_a_SOURCES += \
	common/background.c common/background.h \
	common/foreach.h \
	common/cleanup.h \
	common/colour.c common/colour.h \
	common/error.c common/error.h \
	common/fds.c common/fds.h \
	common/hash3.c common/hash3.h \
	common/int_socket.c common/int_socket.h \
	common/install_paths.c common/install_paths.h \
	common/library_names.h \
	common/node.h \
	common/rank_id.h \
	common/process_start.c common/process_start.h \
	common/process_name.c common/process_name.h \
	common/procfs.c common/procfs.h \
	common/python_layout.c common/python_layout.h \
	common/python_lines.c common/python_lines.h \
	common/rankset.c common/rankset.h \
	common/socket_table.c common/socket_table.h \
	common/subprocess.c common/subprocess.h \
	common/timed_file.c common/timed_file.h \
	common/printable.c common/printable.h

AM_CPPFLAGS += -DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' -DPKGLIBEXECDIR='"$(pkglibexecdir)"'
# A tree that is configured again for other directories must not keep the old ones.
common/install_paths.$(OBJEXT): Makefile
