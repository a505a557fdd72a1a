SUBDIRS = sub
bin_PROGRAMS = app
app_SOURCES = main.c
app_CPPFLAGS = -Ifirst -Isecond -I$(sdk)
app_LDADD = sub/libsub.a
BUILT_SOURCES = made.h

made.h:
	sh generate.sh . $(option) > $@

install-data-local:
	mkdir -p $(DESTDIR)$(prefix)/share
	cp -r data $(DESTDIR)$(prefix)/share
	sh after-install.sh . $(prefix)
