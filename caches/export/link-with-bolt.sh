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

# BOLT writes its command line into the result, so that holds no path.
if "$@" -Wl,-q > "$directory/link.log" 2>&1 && mv "$output" "$directory/input" &&
  (cd "$directory" && "$bolt" input -o output @arguments > bolt.log 2>&1) && mv "$directory/output" "$output"; then
  rm "$directory/input"
  exec cat "$directory/link.log" >&2
fi
"$@" && echo "PGO: $output is linked without BOLT; the logs in $directory say why"
