#!/bin/sh
# Runs one compile or link with the profile and its flags. If that fails, it runs the command as it was given.
#   compile.sh -fprofile-use=PROFILE COMMAND...      where PROFILE is what prepare.sh printed
# shellcheck disable=SC2153,SC2154,SC2034,SC2317,SC3013  # the two files below set the rest, and call the functions here
profile=${1#*=} prepared=${1#*=}
prepared=${prepared%/*}
shift
# shellcheck source=/dev/null
. "$prepared/prepared.sh"
# shellcheck source=/dev/null
. "$data/settings.sh"
set -f
newline='
'
temp=$(mktemp -d) || exit
trap 'rm -rf "$temp"' EXIT
trap 'exit 130' HUP INT TERM

note() { [ -z "${PGO_EXPORT_LOG:-}" ] || printf '%s\n' "$1" >> "$PGO_EXPORT_LOG"; }
quietly() { "$@" > "$temp/out" 2> "$temp/err"; }
show() { cat "$temp/out" && cat "$temp/err" >&2; }

# fall_back REASON COMMAND...
fall_back() {
  reason="$output is built without the profile, as $1"
  shift
  "$@" || return
  note "without $reason"
  printf 'PGO: %s\n' "$reason" >&2
  [ -z "$is_required" ] || { rm -f "$output" && return 1; }
}
failure() { printf 'it failed with it: %s' "$(grep -m 1 -i error "$temp/err")"; }

words() {
  for word; do
    case $word in @*) xargs printf '%s\n' < "${word#@}" ;; *) printf '%s\n' "$word" ;; esac
  done
}

# Whether the option's value is the next word.
takes_value() {
  case $1 in -[oxDUIlLzuTB] | -M[FTQ] | -i[a-z]* | -X* | -mllvm | -target | --param | --sysroot) ;; *) return 1 ;; esac
}

read_command() {
  action=link output='' sources='' inputs='' level='' is_pic=0 is_shared='' has_debug_info='' previous=''
  has_own_profile='' has_other_sources='' dependency_flags=''
  IFS=$newline
  for word in $(words "$@"); do
    if takes_value "$previous"; then
      [ "$previous" != -o ] || output=$word
      previous=''
      continue
    fi
    case $word in
      -c) [ $action = other ] || action=compile ;;
      -[ESMr] | -MM | -Wl,-r | -fsyntax-only) action=other ;;
      -O0 | -Og) level=none ;;
      -O[sz]) level=size ;;
      -O*) level=speed ;;
      -o?*) output=${word#-o} ;;
      -fPIC | -fpic) is_pic=1 ;;
      -shared) is_shared=1 is_pic=1 ;;
      -g0) has_debug_info='' ;;
      -g | -g[1-3] | -ggdb* | -gdwarf*) has_debug_info=1 ;;
      -MD | -MMD | -M[FTQ]*) dependency_flags="$dependency_flags $word" ;;
      "-fprofile-use=$profile") ;;
      --coverage | -ftest-coverage | -fprofile-arcs | -fprofile*-generate* | -fprofile*-use*) has_own_profile=1 ;;
      -x* | -) has_other_sources=1 ;;
      -*) ;;
      *.c | *.cc | *.cpp | *.cxx | *.c++ | *.C) sources=$sources$word$newline ;;
      *.o | *.o[a-z] | *.lo | *.a) inputs=$inputs$word$newline ;;
      *.[sSmi] | *.mm | *.ii | *.[fF] | *.[fF]90) has_other_sources=1 ;;
    esac
    previous=$word
  done
  unset IFS
}

# Sets `whole` to the file's path. Links are followed as far as the checkout or the build, and no further, as in the run.
find_place() {
  top=$(realpath -s -- "$1") rest='' whole=''
  while [ -n "$top" ] && [ -z "$whole" ]; do
    rest=/${top##*/}$rest top=${top%/*}
    for known in "$root" "$build"; do [ ! "$top/" -ef "$known" ] || whole=$known$rest; done
  done
  beside=$(dirname -- "$1")
  [ "${whole%/*}" -ef "$beside" ] || whole=$(realpath -- "$beside")/${1##*/}
}

# Sets `stem`, after which GCC is to name the files of this compile. By itself it would give a.o and a.os the same.
find_stem() { case $output in *.o | *.obj) stem=${output%.*} ;; *) stem=$output.own ;; esac; }

# Sets the file's role, its object in GCC's counts, its hash and its own flags. Fails if it is to stay as it is.
look_up() {
  find_place "$1"
  find_stem
  row=$(STEM=${stem##*/} A="@BUILD@/${whole#"$build"/}" B="@ROOT@/${whole#"$root"/}" C="outside/${whole##*/}" awk -F '\t' -v pic="$is_pic" '
    $1 != ENVIRON["A"] && $1 != ENVIRON["B"] && $1 != ENVIRON["C"] { next }
    { parts = split($4, part, "/"); fit = 1 + 2 * ($3 == pic) + (part[parts] == ENVIRON["STEM"]) }
    fit > best { row = $0; best = fit }
    END { print row }' "$data/files.tsv")
  IFS='	' read -r row_name role _ counted _ hash own_flags << EOF
$row
EOF
  # CMake calls this script only for targets that the run built, so their new files are safe too.
  [ "$PGO_EXPORT_FOR" != cmake ] || role=${role:-compile}
  [ "${role:-plain}" != plain ]
}

with_flags_unless_pic() { if [ "$is_pic" = 1 ]; then "$@"; else with_executable_flags "$@"; fi; }
# shellcheck disable=SC2086  # these flags have no spaces
with_own_flags() { "$@" $own_flags; }

# Only a compile shows where a file from outside the checkout lies, so such a file gets a profile with that path.
fit_outside_names() {
  case $row_name in outside/*) [ -f "$prepared/text" ] || return 0 ;; *) return 0 ;; esac
  profile=$prepared/outside-$(printf '%s' "$whole" | cksum | cut -d ' ' -f 1)
  [ ! -f "$profile" ] || return 0
  OLD="$row_name;" NEW="$whole;" awk 'index($0, ENVIRON["OLD"]) == 1 { $0 = ENVIRON["NEW"] substr($0, length(ENVIRON["OLD"]) + 1) } 1' \
    "$prepared/text" > "$temp/text"
  quietly "$profdata" merge "--$kind" "$temp/text" -o "$profile.$$" && mv "$profile.$$" "$profile"
}

# ccache must not make the path relative again.
compile_with_clang() {
  for word; do
    shift
    [ "$word" != "$source" ] || word=$whole
    set -- "$@" "$word"
  done
  # As in the run, this flag is for C alone, and gives way to the project's own.
  case "${source##*.}: $* " in
    c:*" -fno-semantic-interposition "* | [!c]*" -fsemantic-interposition "* | c[!:]*" -fsemantic-interposition "*)
      set -- "$@" -fno-semantic-interposition ;;
  esac
  case $source in */*) spelled=${source%/*}/ ;; *) spelled='' ;; esac
  case $whole$source in *=* | "$source$source") ;; *) set -- "$@" "-ffile-prefix-map=${whole%/*}/=$spelled" ;; esac
  [ "$kind" != sample ] || [ "$hash" = "$(sha256sum < "$whole" | cut -c 1-16)" ] || set -- "$@" -mllvm -salvage-stale-profile
  CCACHE_BASEDIR='' quietly "$@"
}

# GCC knows functions by numbers, which shift with any edit. A compile tells the new ones.
compile_with_gcc() {
  set -- "$@" "-frandom-seed=${counted:-$output}"
  [ -z "$bolt" ] || [ -z "$has_debug_info" ] || set -- "$@" -gdwarf-4
  [ -n "$counts" ] || { quietly "$@"; return; }
  [ "$stem" = "${output%.*}" ] || set -- "$@" -dumpbase "$stem"
  write_counts() {
    OBJECT=$counted OUTPUT=$stem.gcda CALLS=$data/calls.tsv ROOT=$root BUILD=$build LC_ALL=C awk -f "$here/gcda.awk" "$data/$counts" "$@"
  }
  [ ! -f "$stem.gcda" ] || mv "$stem.gcda" "$temp/own.gcda"
  write_counts
  quietly "$@" -ftest-coverage && { od -A n -v -t u1 -w4096 "$stem.gcno" | write_counts - || quietly "$@" -ftest-coverage; }
  status=$?
  rm -f "$stem.gcda" "$stem.gcno"
  [ ! -f "$temp/own.gcda" ] || mv "$temp/own.gcda" "$stem.gcda"
  return $status
}

compile() {
  look_up "$source" || { "$@"; return; }
  if [ "$level" != "$trained_for" ]; then
    # A build with several configurations is meant to have such files.
    [ "$PGO_EXPORT_FOR" != cmake ] || { "$@"; return; }
    fall_back "that is for code that is optimized for $trained_for" "$@"
    return
  fi
  [ -z "$has_own_profile" ] || { fall_back 'it has flags of its own for a profile or for coverage' "$@"; return; }
  fit_outside_names && "with_${role}_flags" with_flags_unless_pic with_own_flags "compile_with_$family" "$@" &&
    show && note "with ${data##*/}" && return
  fall_back "$(failure)" "$@"
}

# Compiles one source of a command that has several, or that also links.
compile_apart() {
  previous='' compiler=$1
  shift
  for word; do
    shift
    if takes_value "$previous"; then
      case $previous in -[olLzuT] | -Xlinker) ;; *) set -- "$@" "$previous" "$word" ;; esac
      previous=''
      continue
    fi
    previous=$word
    case $word in
      -o* | -c | -[lL]* | -Wl,* | -shared | -rdynamic) ;;
      -*) takes_value "$word" || set -- "$@" "$word" ;;
      *.[oa] | *.so | *.so.[0-9]* | *.[sS]) ;;
      *) case $newline$sources in *"$newline$word$newline"*) ;; *) set -- "$@" "$word" ;; esac ;;
    esac
  done
  [ "$family" = gcc ] || set -- "$@" -Qunused-arguments
  # The list of headers is that of the linked file.
  if [ $action = link ] && [ -n "$dependency_flags" ]; then
    name=${result##*/}
    case $dependency_flags in *-MF*) ;; *) set -- "$@" -MF "${result%"$name"}${name%.*}.d" ;; esac
    case $dependency_flags in *-M[TQ]*) ;; *) set -- "$@" -MQ "$result" ;; esac
  fi
  compile "$compiler" "$@" -c "$source" -o "$output"
}

compile_and_link() {
  result=${output:-a.out} number=0
  IFS=$newline
  for source in $sources; do
    unset IFS
    number=$((number + 1)) name=${source##*/}
    if [ $action = link ]; then output=$temp/$number.o; else output=${name%.*}.o; fi
    (compile_apart "$@") || return
    inputs=$inputs$output$newline
  done
  [ $action = link ] || return 0
  output=$result number=0
  for word; do
    shift
    case $newline$sources in *"$newline$word$newline"*) number=$((number + 1)) word=$temp/$number.o ;; esac
    set -- "$@" "$word"
  done
  link "$@"
}

knows_a_source() (
  IFS=$newline
  for source in $sources; do look_up "$source" && return; done
  return 1
)

compile_all() {
  knows_a_source || { "$@"; return; }
  for word; do case $word in @*) has_other_sources=1 ;; esac; done
  [ -z "$has_other_sources$has_own_profile" ] || { fall_back 'its command cannot be taken apart' "$@"; return; }
  (compile_and_link "$@") 2> "$temp/all" && cat "$temp/all" >&2 && return
  fall_back "$(grep -m 1 -i -e error -e PGO: "$temp/all")" "$@"
}

inputs_hold() { printf '%s' "$inputs" | tr '\n' '\0' | xargs -0 -r grep -l -a -s -E "$1" | grep -q .; }

# Prints where a file has the program header of a type and an alignment (0 for any). Each takes 56 bytes.
find_header() {
  od -A d -v -t u4 -w56 -j 64 -N $(($(od -A n -t u2 -j 56 -N 2 "$1") * 56)) "$1" |
    awk -v type="$2" -v alignment="$3" '$2 == type && (!alignment || $14 == alignment) { print $1 + 0; exit }'
}

# BOLT takes the stack's header for its new code, which is what lets the result survive strip. The spare one replaces it.
# BOLT writes its command line into the result, so that holds no path.
lay_out() (
  hidden=$(sh "$here/notrack.sh" hide "$output" "$temp/input") && cp "$data/$layout" "$temp/profile.yaml" && cd "$temp" &&
    with_bolt_flags "$bolt" input -o output -data=profile.yaml -infer-stale-profile -match-profile-with-function-hash \
      -relocs -update-debug-sections -use-gnu-stack && { [ "$hidden" = 0 ] || sh "$here/notrack.sh" restore output; } &&
    stack=$(find_header input 1685382481 0) && spare=$(find_header output 4 2) && [ -n "$stack" ] && [ -n "$spare" ] &&
    dd if=input of=output bs=1 count=56 skip="$stack" seek="$spare" conv=notrunc
)

link_with_bolt() {
  strips=''
  for word; do
    shift
    case $word in -s | -Wl,-s | -Wl,--strip-all) strips=1 ;; *) set -- "$@" "$word" ;; esac
  done
  [ "$family" = clang ] || ! inputs_hold '\.gnu\.debuglto_' || set -- "$@" -gdwarf-4
  quietly "$@" -Wl,-q "$prepared/spare-header.o" && lay_out >> "$temp/bolt.log" 2>&1 && cat "$temp/output" > "$output" &&
    { [ -z "$strips" ] || strip "$output"; }
}

link_and_lay_out() {
  if [ -z "$layout" ] || [ -z "$bolt" ]; then quietly "$@"; return; fi
  link_with_bolt "$@" && note bolted && return
  quietly "$@" || return
  printf 'PGO: %s is linked without BOLT: %s\n' "$output" "$(grep -m 1 -s -i error "$temp/bolt.log")" >> "$temp/err"
  [ -z "$is_required" ] || { show && rm -f "$output" && exit 1; }
}

link() {
  output=${output:-a.out} is_known='' is_program='' layout=''
  name=${output##*/}
  name=${name#lt-}
  describe_binary "${name%%.so*}"
  inputs_hold '\.text\.hot|\.llvm\.lto|\.gnu\.lto_' || [ -z "$counts" ] || { "$@"; return; }
  [ -n "$is_shared" ] || [ -z "$has_no_pie" ] || set -- "$@" -no-pie
  if [ -z "$is_known" ] || [ "$level" = none ] || [ -n "$has_own_profile" ]; then "$@"; return; fi
  if [ -n "$is_program" ]; then with_link_flags with_program_link_flags link_and_lay_out "$@"; else with_link_flags link_and_lay_out "$@"; fi &&
    show && return
  fall_back "$(failure)" "$@"
}

read_command "$@"
[ -z "$adds_level" ] || [ "$PGO_EXPORT_FOR" = cmake ] || [ "${level:-none}" != none ] || level=$trained_for
# pgo.cmake names the profile among a compile's options too.
if [ "$PGO_EXPORT_FOR" = cmake ]; then
  for word; do
    shift
    [ "$word" = "-fprofile-use=$profile" ] || set -- "$@" "$word"
  done
fi
source=${sources%"$newline"}
case $action:$source in
  other:* | compile:) "$@" ;;
  link:) link "$@" ;;
  link:* | *"$newline"*) compile_all "$@" ;;
  *)
    name=${source##*/}
    output=${output:-${name%.*}.o}
    compile "$@"
    ;;
esac
