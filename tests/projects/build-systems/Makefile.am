# libtool links libserver again as it installs it, because it needs libcore.
lib_LTLIBRARIES = libcore.la libserver.la
libcore_la_SOURCES = work.c
libserver_la_SOURCES = server.c
libserver_la_LIBADD = libcore.la
bin_PROGRAMS = app
app_SOURCES = app.c checked.c
app_LDADD = libserver.la libcore.la
