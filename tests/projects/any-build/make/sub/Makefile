CFLAGS = -O2

libsub.a: work.o
	$(AR) rcs $@ $^
