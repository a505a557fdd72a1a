#!/bin/sh
# Prints made.h. Its arguments are the source directory and the option.
echo "#define OPTION \"$2\""
echo "#define HIDDEN \"$(cat "$1/.settings/hidden")\""
echo "#define VERSION \"$(git -C "$1" describe --tags 2> /dev/null)\""
