app: main.o sub/libsub.a
	$(CC) $(LDFLAGS) -o $@ $^

main.o: main.c made.h
	$(CC) -O2 -Ifirst -Isecond -I$(sdk) -c $<

made.h:
	sh generate.sh . $(option) > $@

sub/libsub.a:
	$(MAKE) -C sub

install: app
	install -D app $(DESTDIR)$(PREFIX)/bin/app
	mkdir -p $(DESTDIR)$(PREFIX)/share
	cp -r data $(DESTDIR)$(PREFIX)/share
	sh after-install.sh . $(PREFIX)
