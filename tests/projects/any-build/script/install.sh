#!/bin/sh
set -e
install -D app "$DESTDIR$PREFIX/bin/app"
mkdir -p "$DESTDIR$PREFIX/share"
cp -r data "$DESTDIR$PREFIX/share"
sh after-install.sh . "$PREFIX"
