all: libgcc.a
all-gcc: gcc/cc1 gcc/cc1plus gcc/xgcc

%.o: ../gcc/%.c
	$(CC) $(CFLAGS) -c $< -o $@

gcc/cc1 gcc/cc1plus: main.o ponder.o
	mkdir -p gcc
	$(CC) $(CFLAGS) $^ -o $@

gcc/xgcc: xgcc.o
	mkdir -p gcc
	$(CC) $(CFLAGS) $^ -o $@

libgcc.a: all-gcc
	gcc/xgcc -Bgcc/ $(CFLAGS_FOR_TARGET) -c ../libgcc/crtstuff.c
	$(AR) rc $@ crtstuff.o

install: all
	install -D -t $(DESTDIR)$(prefix)/libexec gcc/cc1 gcc/cc1plus
	install -D -m 644 -t $(DESTDIR)$(prefix)/lib libgcc.a
	install -D gcc/xgcc $(DESTDIR)$(prefix)/bin/gcc
	install -D gcc/xgcc $(DESTDIR)$(prefix)/bin/g++
