#!/bin/sh
# Prints the flags that build this project with the profile beside this file, for a build that with-profile cannot run.
#   flags.sh compile|link [BUILD-DIRECTORY]
# They are for the compiler that CC names, or else for the one that won. They leave out BOLT, and tuning's linkage.
# shellcheck disable=SC2154,SC2034  # the two files below set and read the rest
here=$(cd "$(dirname "$0")" && pwd -P)
case ${1:-} in compile | link) ;; *) echo "usage: $0 compile|link [BUILD-DIRECTORY]" >&2 && exit 2 ;; esac

give_up() {
  echo "PGO: building without the profile: $1" >&2
  case ${PGO_EXPORT_REQUIRE:-} in '' | 0 | OFF | off) exit ;; *) echo -fpgo-export-cannot-apply && exit 1 ;; esac
}

scratch=$(cd "${2:-.}" && pwd -P)/.pgo-export
mkdir -p "$scratch" && echo '*' > "$scratch/.gitignore"
usual=$(command -v '@COMPILER@' || command -v '@FAMILY@')
# shellcheck disable=SC2086  # CC may have arguments
answer=$(PGO_EXPORT_FOR=flags PGO_EXPORT_BOLT=OFF sh "$here/prepare.sh" "$scratch" "$here/"'@SOURCE@' "${2:-.}" ${CC:-$usual}) || give_up "$answer"
profile=$(printf '%s\n' "$answer" | head -n 1)
prepared=${profile%/*}
# shellcheck source=/dev/null
. "$prepared/prepared.sh"
# shellcheck source=/dev/null
. "$data/settings.sh"
[ -z "$(cut -f 7 "$data/files.tsv")" ] || give_up 'some files need other flags than the rest, which only with-profile can give'

[ "$1" = compile ] || { with_link_flags echo; exit; }
if [ "$family" = clang ] || [ -z "$counts" ]; then with_compile_flags echo; exit; fi
# GCC finds each object's counts by its path in the build, with "#" for "/".
sed -n 's/^object //p' "$data/$counts" | while IFS= read -r object; do
  OBJECT=$object OUTPUT=$prepared/$(printf '%s' "${object%.*.own}" | tr / '#').gcda CALLS=$data/calls.tsv ROOT=$root BUILD=$build \
    LC_ALL=C awk -f "$here/gcda.awk" "$data/$counts" || exit
done || give_up "$counts cannot be converted"
echo "$(with_compile_flags echo) -fprofile-use=$prepared -fprofile-prefix-path=$build"
