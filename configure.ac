AC_PREREQ([2.69])
AC_INIT([aclengine], [0.1.0])
AC_CONFIG_SRCDIR([aclengine.pc.in])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects no-define tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}"
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AC_PROG_CC
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl ACL_TRY_CFLAG(FLAG): adds FLAG to WARNING_CFLAGS if the compiler knows it.
dnl With a second argument, it does that if the compiler does not, and adds nothing.
AC_DEFUN([ACL_TRY_CFLAG], [
  AC_MSG_CHECKING([whether $CC accepts $1])
  acl_saved_cflags=$CFLAGS
  CFLAGS="$CFLAGS -Werror $1"
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[extern int declared;]])],
    [AC_MSG_RESULT([yes]); m4_ifblank([$2], [WARNING_CFLAGS="$WARNING_CFLAGS $1"], [:])],
    [AC_MSG_RESULT([no]); $2])
  CFLAGS=$acl_saved_cflags])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2"
WARNING_CFLAGS="$WARNING_CFLAGS -Wold-style-definition -Wpointer-arith -Wundef -Wwrite-strings"
WARNING_CFLAGS="$WARNING_CFLAGS -Wno-missing-field-initializers"
ACL_TRY_CFLAG([-Wduplicated-cond])
dnl Messages are cut to their buffers on purpose.
ACL_TRY_CFLAG([-Wno-format-truncation])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

dnl The shared library is kept small, but has its unwind tables: crash reporters need them.
AS_IF([test "$enable_shared" = yes], [
  SMALL_CFLAGS="-ffunction-sections -fdata-sections"
  SMALL_LDFLAGS="-Wl,--gc-sections"
  AS_CASE([" $CFLAGS "], [*" -O2 "*], [COLD_CFLAGS=-Os])
  AC_MSG_CHECKING([whether relocations can be packed])
  acl_saved_ldflags=$LDFLAGS
  LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-z,pack-relative-relocs"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <features.h>
#if !__GLIBC_PREREQ(2, 36)
#error the loader cannot read them
#endif]])],
    [AC_MSG_RESULT([yes]); SMALL_LDFLAGS="$SMALL_LDFLAGS,-z,pack-relative-relocs"],
    [AC_MSG_RESULT([no])])
  LDFLAGS=$acl_saved_ldflags])
AC_SUBST([COLD_CFLAGS])
AC_SUBST([SMALL_CFLAGS])
AC_SUBST([SMALL_LDFLAGS])

AS_CASE([$host_cpu],
  [x86_64|amd64], [acl_host=x86_64],
  [aarch64|arm64], [acl_host=aarch64],
  [arm|armv7*|armv8l], [acl_host=armv7],
  [acl_host=other])
AM_CONDITIONAL([HOST_X86_64], [test "$acl_host" = x86_64])
AM_CONDITIONAL([HOST_AARCH64], [test "$acl_host" = aarch64])
AM_CONDITIONAL([HOST_ARMV7], [test "$acl_host" = armv7])
AS_CASE([$acl_host],
  [x86_64], [ACL_TRY_CFLAG([-mavxvnni],
    [AC_MSG_ERROR([the AVX-VNNI kernels need GCC 11 or Clang 12; name one with CC=])])],
  [aarch64], [ACL_TRY_CFLAG([-march=armv8.2-a+dotprod+i8mm],
    [AC_MSG_ERROR([the i8mm kernels need GCC 10 or Clang 12; name one with CC=])])])

AC_SEARCH_LIBS([iconv_open], [iconv], [],
  [AC_MSG_ERROR([iconv was not found; it is part of glibc and musl, or else libiconv])])
PKG_CHECK_MODULES([YAML], [yaml-0.1], [],
  [AC_MSG_ERROR([libyaml was not found; install libyaml-dev (Fedora: libyaml-devel)])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
  [AC_MSG_ERROR([Jansson was not found; install libjansson-dev (Fedora: jansson-devel)])])
PKG_CHECK_MODULES([PNG], [libpng >= 1.6 zlib], [],
  [AC_MSG_ERROR([libpng was not found; install libpng-dev (Fedora: libpng-devel)])])

dnl stb is compiled privately from the system's headers, whose warnings are not ours.
AC_ARG_VAR([STB_CFLAGS], [C compiler flags that find stb_image.h, overriding pkg-config])
AS_IF([test -z "$STB_CFLAGS"],
  [STB_CFLAGS=`$PKG_CONFIG --cflags stb 2>/dev/null || echo -I/usr/include/stb`])
STB_CFLAGS=`echo " $STB_CFLAGS" | sed 's/ -I/ -isystem /g'`
acl_saved_cppflags=$CPPFLAGS
CPPFLAGS="$CPPFLAGS $STB_CFLAGS"
m4_foreach_w([acl_header], [stb_image.h stb_image_write.h], [AC_CHECK_HEADER(acl_header, [],
  [AC_MSG_ERROR([acl_header was not found; install libstb-dev (Fedora: stb-devel)])], [ ])
])
CPPFLAGS=$acl_saved_cppflags

AC_ARG_WITH([libjpeg],
  [AS_HELP_STRING([--without-libjpeg], [decode JPEG with stb_image, which is slower @<:@default: with libjpeg, if it is found@:>@])])
have_libjpeg=no
AS_IF([test "$with_libjpeg" != no],
  [PKG_CHECK_MODULES([JPEG], [libjpeg], [have_libjpeg=yes], [have_libjpeg=no])])
AS_CASE([$with_libjpeg:$have_libjpeg],
  [yes:no], [AC_MSG_ERROR([libjpeg was not found; install libjpeg-dev (Fedora: libjpeg-turbo-devel)])],
  [:no], [AC_MSG_NOTICE([libjpeg was not found, so JPEG will be decoded by stb_image, which is slower])],
  [*:yes], [JPEG_PACKAGE=libjpeg])
AC_SUBST([JPEG_PACKAGE])
AM_CONDITIONAL([HAVE_LIBJPEG], [test "$have_libjpeg" = yes])

dnl Only the headers are needed: the loader is opened at run time.
AC_ARG_ENABLE([opencl],
  [AS_HELP_STRING([--disable-opencl], [build without OpenCL @<:@default: with it, if its headers are found@:>@])])
have_opencl=no
AS_IF([test "$enable_opencl" != no],
  [AC_CHECK_HEADER([CL/cl.h], [have_opencl=yes], [], [#define CL_TARGET_OPENCL_VERSION 120])])
AS_CASE([$enable_opencl:$have_opencl],
  [yes:no], [AC_MSG_ERROR([CL/cl.h was not found; install opencl-c-headers (Fedora: opencl-headers)])],
  [:no], [AC_MSG_WARN([CL/cl.h was not found, so this build will have no OpenCL])],
  [*:yes], [AC_SEARCH_LIBS([dlopen], [dl])])
AM_CONDITIONAL([HAVE_OPENCL], [test "$have_opencl" = yes])

AC_ARG_ENABLE([importers],
  [AS_HELP_STRING([--disable-importers], [build without the ONNX and TFLite readers])])
AS_IF([test "$enable_importers" = no], [AC_DEFINE([ACL_WITHOUT_IMPORTERS])])
AM_CONDITIONAL([HAVE_IMPORTERS], [test "$enable_importers" != no])

AC_ARG_WITH([criterion],
  [AS_HELP_STRING([--with-criterion], [require Criterion for the unit tests @<:@default: if found@:>@])])
have_criterion=no
AS_IF([test "$with_criterion" != no],
  [PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])])
AS_IF([test "$with_criterion:$have_criterion" = yes:no],
  [AC_MSG_ERROR([Criterion was not found; install libcriterion-dev])])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_ARG_VAR([TEST_EMULATOR], [command that runs the test programs of a cross build])

AC_CONFIG_FILES([Makefile aclengine.pc])
AC_OUTPUT
