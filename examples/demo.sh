#!/usr/bin/env bash
# Builds heaplock, profiles access_log.c and shows the report.
set -euo pipefail
cd "$(dirname "$0")/.."

build=${HEAPLOCK_BUILD:-build}

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

./bootstrap.sh
echo "Building heaplock in $build"
[ -f "$build/build.ninja" ] || log=$(meson setup "$build" 2>&1) || { echo "$log" && exit 1; }
log=$(ninja -C "$build" 2>&1) || { echo "$log" && exit 1; }

heaplock=$build/analyzer/heaplock
capture=$build/access_log.hl
show cc -O2 -g -pthread examples/access_log.c -o "$build/access_log"
show "$heaplock" record --force -o "$capture" -- "$build/access_log"
show "$heaplock" report "$capture"

cat <<END

Next, see who held the lock:  $heaplock locks $capture
docs/walkthrough.md goes on from here to the fix and its proof.
END
