#!/bin/sh
set -e
sh generate.sh . "${option:?}" > made.h
(cd sub && $CC -O2 -c work.c)
$CC -O2 -Ifirst -Isecond -I"${sdk:?}" main.c sub/work.o -o app
