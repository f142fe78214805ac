gdbloaderdir = $(pkglibexecdir)
gdbpackagedir = $(pkglibexecdir)/mpiwhy_gdb
dist_gdbpackage_DATA = \
	debugger-shim/gdb/mpiwhy_gdb/__init__.py \
	debugger-shim/gdb/mpiwhy_gdb/callbacks.py \
	debugger-shim/gdb/mpiwhy_gdb/commands.py \
	debugger-shim/gdb/mpiwhy_gdb/inferiors.py \
	debugger-shim/gdb/mpiwhy_gdb/job.py \
	debugger-shim/gdb/mpiwhy_gdb/mqs.py \
	debugger-shim/gdb/mpiwhy_gdb/queue_reader.py \
	debugger-shim/gdb/mpiwhy_gdb/report.py \
	debugger-shim/gdb/mpiwhy_gdb/symbols.py \
	debugger-shim/gdb/mpiwhy_gdb/iterate.py

# The loader is made twice: to be installed, and to be used in the build tree.
gdbloader_DATA = debugger-shim/gdb/mpiwhy-gdb.py
noinst_DATA = mpiwhy-gdb.py
CLEANFILES += debugger-shim/gdb/mpiwhy-gdb.py mpiwhy-gdb.py
EXTRA_DIST += debugger-shim/gdb/loader.py

# Takes the directories of the loader, the package, the command and the DLL.
FILL_GDB_LOADER = fill() { \
	for dir in "$$2" "$$3" "$$4"; do set -- "$$@" "$$(realpath -ms --relative-to="$$1" "$$dir")"; done; \
	sed -e "s|%PACKAGE%|$$5|" -e "s|%BIN%|$$6|" -e "s|%LIB%|$$7|" $(srcdir)/debugger-shim/gdb/loader.py; }; fill

debugger-shim/gdb/mpiwhy-gdb.py: debugger-shim/gdb/loader.py Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		$(FILL_GDB_LOADER) '$(pkglibexecdir)' '$(pkglibexecdir)' '$(bindir)' '$(pkglibdir)' >$@

mpiwhy-gdb.py: debugger-shim/gdb/loader.py Makefile
	$(AM_V_GEN)$(FILL_GDB_LOADER) . '$(srcdir)/debugger-shim/gdb' . .libs >$@
