#!/bin/sh
# Prints the flags that build this project with the profile beside this file. README.md says how to use them.
#   flags.sh compile|link [BUILD-DIRECTORY]
# shellcheck disable=SC2034  # which of the two is used depends on the compiler
here=$(cd "$(dirname "$0")" && pwd) build=$(cd "${2:-.}" && pwd)
case $1 in
  compile) printf '%s\n' '@COMPILE@' ;;
  link) printf '%s\n' '@LINK@' ;;
  *) echo "usage: $0 compile|link [BUILD-DIRECTORY]" >&2 && exit 2 ;;
esac
