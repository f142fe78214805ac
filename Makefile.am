ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
# Or an install would end with advice on linking against libraries that are only ever loaded.
AM_LIBTOOLFLAGS = --quiet

AM_CPPFLAGS = -include config.h -I$(srcdir) -I$(srcdir)/debugger-shim
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) $(GLIB_CFLAGS) $(ELFUTILS_CFLAGS) $(JANSSON_CFLAGS)

# Code that is loaded into other people's processes links only libc and exports only its interface.
LIBC_ONLY_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) -fvisibility=hidden
LIBC_ONLY_LDFLAGS = -module -shared -avoid-version -Wl,-z,defs

bin_PROGRAMS =
pkglibexec_PROGRAMS =
pkglib_LTLIBRARIES =
noinst_LIBRARIES = libmpiwhy.a
check_PROGRAMS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)

# `make check` builds these for its tests, but does not run them as unit tests.
EXTRA_PROGRAMS =
check_SCRIPTS = $(EXTRA_PROGRAMS)

EXTRA_DIST = LICENSE quickstart .clang-format .clang-tidy .eslintrc.json .flake8

# What the commands and the unit tests share. Each program takes only the objects that it uses.
libmpiwhy_a_SOURCES =
SHIM_LIBS = libmpiwhy.a $(GLIB_LIBS) $(ELFUTILS_LIBS) $(JANSSON_LIBS) $(DEMANGLE_LIBS)

include common/local.mk
include debugger-shim/anomaly/local.mk
include debugger-shim/causes/local.mk
include debugger-shim/cli/local.mk
include debugger-shim/cluster/local.mk
include debugger-shim/collect/local.mk
include debugger-shim/diagnose/local.mk
include debugger-shim/gdb/local.mk
include debugger-shim/inspect/local.mk
include debugger-shim/learn/local.mk
include debugger-shim/mqs_host/local.mk
include debugger-shim/python/local.mk
include debugger-shim/report/html/local.mk
include debugger-shim/report/local.mk
include debugger-shim/report/text/local.mk
include debugger-shim/scheduler/local.mk
include debugger-shim/snapshot/local.mk
include debugger-shim/target/local.mk
include debugger-shim/variables/local.mk
include debugger-shim/watch/local.mk
include mpir/launchers/local.mk
include mpir/recorder/local.mk
include mpir/starter/local.mk
include mqd/local.mk
include tests/local.mk
include tests/diagnose/local.mk
include tests/fuzz/local.mk
include bench/local.mk

# These go into the tarball whole, less what a build in the source tree leaves in them.
DIST_TREES = CHANGELOG.md CONTRIBUTING.md README.md bench docs examples man tests
dist-hook:
	chmod -R u+w $(distdir)
	printf '%s\n' __pycache__ .deps .libs .dirstamp '*.[ao]' '*~' $(check_PROGRAMS) $(EXTRA_PROGRAMS) | \
		tar -C $(srcdir) -c --exclude-from=- $(DIST_TREES) | tar -C $(distdir) -x
