AC_INIT([sample], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
LT_INIT([disable-static])
CFLAGS="$CFLAGS -Werror"
AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [AC_DEFINE([CHECKED])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
