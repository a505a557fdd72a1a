#!/bin/sh
# Links, and then lets BOLT lay out the result. If that fails, it links plainly. pgo.cmake calls it:
#   link-with-bolt.sh BOLT DIRECTORY LINK-COMMAND...
bolt=$1 directory=$2
shift 2
previous='' output=''
for word; do
  [ "$previous" != -o ] || output=$word
  previous=$word
done

# Prints where a file has the program header of a type and an alignment (0 for any). Each takes 56 bytes.
find_header() {
  od -A d -v -t u4 -w56 -j 64 -N $(($(od -A n -t u2 -j 56 -N 2 "$1") * 56)) "$1" |
    awk -v type="$2" -v alignment="$3" '$2 == type && (!alignment || $14 == alignment) { print $1 + 0; exit }'
}

# BOLT takes the stack's header for its new code, which is what lets the result survive strip. The spare one replaces it.
rewrite() (
  cd "$directory" && "$bolt" input -o output -use-gnu-stack @arguments &&
    stack=$(find_header input 1685382481 0) && spare=$(find_header output 4 2) && [ -n "$stack" ] && [ -n "$spare" ] &&
    dd if=input of=output bs=1 count=56 skip="$stack" seek="$spare" conv=notrunc
)

# BOLT writes its command line into the result, so that holds no path.
if "$@" -Wl,-q "$directory/../spare-header.o" > "$directory/link.log" 2>&1 && mv "$output" "$directory/input" &&
  rewrite > "$directory/bolt.log" 2>&1 && mv "$directory/output" "$output"; then
  rm "$directory/input"
  exec cat "$directory/link.log" >&2
fi
"$@" && echo "PGO: $output is linked without BOLT; the logs in $directory say why"
