#!/usr/bin/env bash
# Profiles access_log.c and shows the report. In the source, it builds heaplock first.
set -euo pipefail
examples=$(dirname "$(realpath "$0")")

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

if [ -f "$examples/../meson.build" ]; then
    cd "$examples/.."
    examples=examples
    build=${HEAPLOCK_BUILD:-build}
    ./bootstrap.sh
    echo "Building heaplock in $build"
    [ -f "$build/build.ninja" ] || log=$(meson setup "$build" 2>&1) || { echo "$log" && exit 1; }
    log=$(ninja -C "$build" 2>&1) || { echo "$log" && exit 1; }
    heaplock=$build/analyzer/heaplock
else
    build=$(mktemp -d)
    heaplock=${examples%/share/doc/heaplock/examples}/bin/heaplock
fi

capture=$build/access_log.hl
show cc -O2 -g -pthread "$examples/access_log.c" -o "$build/access_log"
show "$heaplock" record --force -o "$capture" -- "$build/access_log"
show "$heaplock" report "$capture"

cat <<END

Next, see who held the lock:  $heaplock locks $capture
docs/walkthrough.md goes on from here to the fix and its proof.
END
