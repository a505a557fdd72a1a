noinst_LIBRARIES = libsub.a
libsub_a_SOURCES = work.c
