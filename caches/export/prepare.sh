#!/bin/sh
# Fits the profile to this checkout and this compiler, and proves that the compiler takes its flags.
#   prepare.sh SCRATCH SOURCE BUILD COMPILER...
# Prints the profile's path, and then what is lacking if anything. Where it cannot apply, it prints why, and fails.
# shellcheck disable=SC2154,SC2034  # settings.sh sets and reads the rest
set -u
here=$(cd "$(dirname "$0")" && pwd -P)
scratch=$1 source=$2 build=$(cd "$3" && pwd -P)
shift 3
new=$(mkdir -p "$scratch" && mktemp -d "$scratch/new.XXXXXX") || exit
trap 'rm -rf "$new"' EXIT

give_up() { printf '%s\n' "$1" && exit 1; }
# must REASON COMMAND...
must() {
  reason=$1
  shift
  "$@" > "$new/log" 2>&1 || give_up "$reason ($(head -n 1 "$new/log"))"
}
macro() { sed -n "s/^#define $1 //p" "$new/macros"; }
quoted() { printf "'%s'" "$(printf '%s' "$1" | sed "s/'/'\\\\''/g")"; }

# GCC reads only the counts of its own release. Clang takes those of the nearest one.
choose_variant() {
  family=gcc major=$(macro __GNUC__)
  [ -z "$(macro __clang_major__)" ] || family=clang major=$(macro __clang_major__)
  if [ -z "$major" ] || [ -z "$(macro __linux__)" ]; then give_up 'it is for GCC or clang on Linux'; fi
  for distance in 0 1 -1 2 -2 3 -3 4 -4 5 -5 6 -6 7 -7 8 -8; do
    data=$here/data/$family-$((major - distance))
    [ ! -f "$data/settings.sh" ] || return 0
    [ $family = clang ] || break
  done
  give_up "it is for $(cd "$here/data" && echo gcc-* clang-* | sed 's/[a-z]*-\* *//g; s/ *$//; s/ / and /g'), and this is $family-$major"
}

# A profile names each static function by its file's path. compile.sh gives the compiler whole paths, and a build that
# takes only flags has them as the project's own rules spell them.
fit_names() {
  ROOT=$root BUILD=$build awk -F '\t' -v as_spelled="$(test "${PGO_EXPORT_FOR:-}" = flags && echo 1)" '
    NR == FNR { spelling[$1] = $5; next }
    { sub(/\r$/, ""); file = substr($0, 1, index($0, ";") - 1) }
    as_spelled && file in spelling { $0 = spelling[file] substr($0, length(file) + 1) }
    /^@(ROOT|BUILD)@/ { n = index($0, "@/"); $0 = ENVIRON[substr($0, 2, n - 2)] substr($0, n + 1) }
    { print }' "$data/files.tsv" "$data/$counts"
}

prepare_profile() {
  [ -n "$counts" ] || return 0
  [ -s "$data/$counts" ] || give_up "$counts is missing or empty"
  if [ $family = gcc ]; then
    [ "$(tail -n 1 "$data/$counts" | tr -d '\r')" = end ] || give_up "$counts cannot be read"
    [ "$(awk 'BEGIN { printf "%c", 0 }' | wc -c)" -eq 1 ] || give_up 'this awk cannot write binary files'
    return
  fi
  fit_names > "$new/text"
  profdata=$("$@" -print-prog-name=llvm-profdata)
  must "$counts cannot be read" "$profdata" merge "--$kind" "$new/text" -o "$profile"
  # compile.sh needs it again for a file that lies outside the checkout.
  grep -q '^outside/' "$new/text" || rm "$new/text"
}

has_a_trained_file() {
  sed -n 's|^@ROOT@/||p' "$data/files.tsv" | cut -f 1 | while IFS= read -r file; do [ ! -f "$root/$file" ] || echo found; done | grep -q .
}

prepare_helpers() {
  for helper in "$data"/*.c; do
    [ -f "$helper" ] || continue
    # One object without these marks would take them from the whole program.
    case $machine in x86_64) marks=-fcf-protection ;; aarch64) marks=-mbranch-protection=standard ;; *) marks=-w ;; esac
    must "${helper##*/} does not compile" "$@" -O2 -fPIC $marks -x c -c "$helper" -o "$new/$(basename "$helper" .c).o"
  done
  for library in $libraries; do
    found=$("$@" -print-file-name="$library")
    [ -f "$found" ] || give_up "it needs $library, which is not installed"
    ln -s "$found" "$new/$library"
  done
}

find_bolt() {
  bolt='' lack=''
  [ "$data" = "$here/data/$family-$major" ] || lack="of ${data##*/}"
  case ${PGO_EXPORT_BOLT:-} in 0 | OFF | off) return ;; esac
  [ -n "$has_layouts" ] || return 0
  for name in "$("$@" -print-prog-name=llvm-bolt)" llvm-bolt-22 llvm-bolt-21 llvm-bolt-20 llvm-bolt-19; do
    bolt=${bolt:-$(command -v "$name")}
  done
  if [ -n "$lack" ] || [ "$machine" != "$trained_on" ] || [ -z "$bolt" ]; then
    bolt='' lack="${lack:+$lack, }but without BOLT, which needs llvm-bolt and ${data##*/} for $trained_on"
    [ -z "$is_required" ] || give_up "it would be $lack"
  else
    lack='and BOLT'
  fi
}

"$@" -dM -E -x c /dev/null > "$new/macros" 2>&1 || give_up "$1 is neither GCC nor clang"
machine=other
for name in x86_64 aarch64; do [ -z "$(macro "__${name}__")" ] || machine=$name; done
case ${PGO_EXPORT_REQUIRE:-} in '' | 0 | OFF | off) is_required='' ;; *) is_required=1 ;; esac
choose_variant
# shellcheck source=/dev/null
. "$data/settings.sh"
root=$(cd "$source/$root_from_source" && pwd -P) || give_up 'the checkout has another layout'
[ "$root_from_source" = . ] || ! grep -q '^@ROOT@' "$data/files.tsv" || has_a_trained_file || give_up 'the checkout has another layout'
find_bolt "$@"

# The name changes with all that goes in, which is what makes a build compile again.
identity=$({ printf '%s\n' "$@" "$root" "$build" "$bolt" "$is_required" "${PGO_EXPORT_FOR:-}"; cat "$data"/* "$here"/*.sh; } | cksum)
finished=$scratch/$family-${identity%% *}
if [ ! -d "$finished" ]; then
  prepared=$new profile=$new/profile
  prepare_profile "$@"
  prepare_helpers "$@"
  echo 'int main(void) { return 0; }' > "$new/probe.c"
  must 'this compiler does not take its flags' with_compile_flags with_executable_flags with_link_flags with_program_link_flags \
    "$@" -w -O2 -x c "$new/probe.c" -x none -o "$new/probe"
  for name in here data root build family profdata bolt is_required PGO_EXPORT_FOR; do
    eval "value=\${$name:-}"
    printf '%s=%s\n' "$name" "$(quoted "$value")"
  done > "$new/prepared.sh"
  # Another compile may have been quicker.
  mv -T "$new" "$finished" 2> /dev/null
fi
printf '%s\n%s\n' "$finished/profile" "$lack"
