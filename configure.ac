AC_INIT([mpiwhy], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([mqd/mqs.h])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AS_CASE([$host], [x86_64-*linux*], [], [AC_MSG_ERROR([mpiwhy supports only Linux on x86-64, not $host])])
AS_CASE(["$prefix$exec_prefix$bindir$libdir$libexecdir"], [*' '*],
        [AC_MSG_ERROR([libtool cannot install in a path with a space; install elsewhere, and then move the tree])])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT([disable-static])
dnl The DLL reads the recorder through its DWARF, so `make install-strip` spares the libraries.
striplib=

dnl NEED_LIBRARY(VARIABLE, MODULES, DEBIAN PACKAGES, FEDORA PACKAGES)
m4_pattern_forbid([^PKG_CHECK_MODULES$], [pkg-config is needed to run autoreconf; install it])
AC_DEFUN([NEED_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR(
[pkg-config does not find $2.
Install $3 on Debian or $4 on Fedora, or add your own copy to PKG_CONFIG_PATH.])])])
NEED_LIBRARY([GLIB], [glib-2.0 >= 2.68], [libglib2.0-dev], [glib2-devel])
NEED_LIBRARY([ELFUTILS], [libdw libelf], [libdw-dev], [elfutils-devel])
NEED_LIBRARY([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_key_create], [pthread])
dnl Loading libstdc++ would take a third of the start-up. The static libsupc++ has the demangler too.
AC_CHECK_LIB([supc++], [__cxa_demangle], [DEMANGLE_LIBS=-lsupc++],
             [AC_CHECK_LIB([stdc++], [__cxa_demangle], [DEMANGLE_LIBS=-lstdc++],
                           [AC_MSG_ERROR([libstdc++ is needed to demangle C++ names; install g++])])])
AC_SUBST([DEMANGLE_LIBS])

dnl Only `make check` needs these two.
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_CHECK_PROGS([PYTEST], [pytest-3 pytest], [pytest])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings fatal])])
WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
