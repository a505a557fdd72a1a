AC_INIT([app], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_RANLIB
AC_SUBST([option])
AC_SUBST([sdk])
AC_CONFIG_FILES([Makefile sub/Makefile])
AC_OUTPUT
