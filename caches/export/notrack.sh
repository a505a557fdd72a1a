#!/bin/sh
# notrack.sh hide PROGRAM COPY, before BOLT, and notrack.sh restore PROGRAM, after it. Both print how many jumps they changed.
#
# With -fcf-protection, the jump of a switch has the prefix notrack. BOLT drops that from a jump through a register, which
# then faults under IBT, and cannot follow a jump through memory that has it. It keeps the prefix rep, so that stands in.
set -eu
case $1 in
  hide) cp "$2" "$3" && file=$3 old=3e new='\0363' ;;
  *) file=$2 old=f3 new='\0076' ;;
esac
command -v objdump > /dev/null || { echo "error: objdump is missing (Debian, Ubuntu: apt install binutils)" >&2; exit 1; }

# Only a disassembler knows whether such a byte starts an instruction.
offsets=$(LC_ALL=C objdump -d -F "$file" | awk -v old="$old" '
  /^[0-9a-f]+ <.*:$/ { start = $1; offset = substr($NF, 1, length($NF) - 2) }
  $2 == old && /(jmp|call)q? +\*/ { print "0x" substr($1, 1, length($1) - 1) "-0x" start "+" offset }')
count=0
for offset in $offsets; do
  # shellcheck disable=SC2004
  printf '%b' "$new" | dd of="$file" bs=1 seek=$(($offset)) conv=notrunc status=none
  count=$((count + 1))
done
echo "$count"
