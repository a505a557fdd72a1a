# shellcheck shell=bash
# Sourced by the benchmarks. PGO_DRIVER names another build of the driver, and BENCH_DIR another place to work in.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
if [[ -z ${PGO_DRIVER:-} ]]; then
  "$root/scripts/setup" bench
  "$root/scripts/build" > /dev/null
fi
export driver=${PGO_DRIVER:-$root/build/pgo-driver}
export place=${BENCH_DIR:-$root/build/bench}/${0##*/}
rm -rf "$place"
mkdir -p "$place"

# measure NAME COMMAND...: its output goes to NAME.log, and "seconds peak-KiB" to NAME.time.
measure() {
  local name=$1
  shift
  /usr/bin/time -q -f '%e %M' -o "$place/$name.time" "$@" &> "$place/$name.log" || { tail -30 "$place/$name.log"; exit 1; }
}
seconds() { cut -d ' ' -f 1 "$place/$1.time"; }
megabytes() { awk '{ printf "%.0f", $2 / 1024 }' "$place/$1.time"; }
ratio() { awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'; }
