# It names its own compiler and flags, and compiles and links the program in one command.
CC = gcc
CFLAGS = -O2
PREFIX = /usr/local
CHECKED := $(shell echo 'int main(void) { return 0; }' | $(CC) -Werror -x c - -o /dev/null && echo -DCHECKED)

app: app.c server.c checked.c made.c libcore.so
	$(CC) $(CFLAGS) $(CHECKED) app.c server.c checked.c made.c -o $@ -L. -lcore -pthread

libcore.so: work.o
	$(CC) -shared -o $@ $<

work.o: CFLAGS += -fPIC

made.c: generator.c work.o
	$(CC) $(CFLAGS) $^ -o generator
	./generator > $@

check: app
	./app work 40000

install: app
	install -D app $(DESTDIR)$(PREFIX)/bin/app
	install -D libcore.so $(DESTDIR)$(PREFIX)/lib/libcore.so
