#!/bin/sh
# notrack.sh hide PROGRAM COPY, before BOLT, prints how many jumps it changed in the copy.
# notrack.sh restore PROGRAM must follow BOLT, unless that was 0.
#
# With -fcf-protection, the jump of a switch has the prefix notrack. BOLT drops that from a jump through a register, which
# then faults under IBT, and cannot follow a jump through memory that has it. It keeps the prefix rep, so that stands in.
set -eu
objdump=$(command -v x86_64-linux-gnu-objdump || echo objdump)

# Prints "PREFIX OFFSET" for each of both kinds. Only a disassembler knows where an instruction starts, and only within
# a function, since assembly may put tables between them. When BOLT promotes a call, the stand-in spreads to its test.
find_prefixes() {
  found=$({ LC_ALL=C "$objdump" -t -d -F "$1" && echo finished; } | awk '
    / F [^\t]*\t[0-9a-f]+ / { split($0, half, "\t"); size = substr(half[2], 1, 16); if (size > sizes[$1 ""]) sizes[$1 ""] = size "" }
    /^[0-9a-f]+ <.*:$/ { start = $1 ""; offset = substr($NF, 1, length($NF) - 2) }
    sizes[start] != "" && /\t(notrack (jmp|call)q? +\*|repz (j|call|cmp[lq]? ))/ {
      print $2, substr($1, 1, length($1) - 1), start, sizes[start], offset
    }
    END { exit $0 != "finished" }') || {
    echo "error: BOLT needs GNU objdump for this program (Debian, Ubuntu: apt install binutils)" >&2
    return 1
  }
  echo "$found" | while read -r prefix address start size offset; do
    [ -z "$prefix" ] || [ $((0x$address - 0x$start)) -ge $((0x$size)) ] || echo "$prefix $((0x$address - 0x$start + offset))"
  done
}

# replace FILE OLD NEW, where NEW is in octal.
replace() {
  echo "$prefixes" | sed -n "s/^$2 //p" | while read -r offset; do
    printf '%b' "\\0$3" | dd of="$1" bs=1 seek="$offset" conv=notrunc status=none
  done
}

prefixes=''
# Only x86-64 has the prefix.
[ "$(od -A n -t u2 -j 18 -N 2 "$2")" -ne 62 ] || prefixes=$(find_prefixes "$2")
if [ "$1" = restore ]; then
  replace "$2" f3 076
  exit
fi
cp "$2" "$3"
chmod u+w "$3"
# Afterwards, such bytes of the program's own could not be told from the stand-ins.
case $prefixes in *f3*) prefixes='' ;; esac
replace "$3" 3e 363
echo "$prefixes" | grep -c '^3e' || true
