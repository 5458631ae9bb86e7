#!/usr/bin/env bash
# Installs what is missing, builds, lints and runs every test, then repeats the tests with the
# analyzer under ASan and UBSan. The last line counts test cases; lint counts as one.
set -euo pipefail
cd "$(dirname "$0")/.."

plain=build-tests
sanitized=build-sanitized
passed=0
failed=0
within=() # a command to run the end-to-end tests under

finish() {
    local status=$?
    # A step that stopped the script, such as the build, is a failure too.
    if [ $status != 0 ] && [ $failed = 0 ]; then failed=1; fi
    echo "$passed passed, $failed failed"
    exit $((failed != 0))
}
trap finish EXIT

# build FOLDER MESON_OPTION...
build() {
    echo "== Building $1"
    [ -f "$1/build.ninja" ] || meson setup "$@" --werror >/dev/null ||
        { cat "$1/meson-logs/meson-log.txt" && return 1; }
    ninja -C "$1" | sed '/^\[[0-9]*\/[0-9]*\]/d'
}

# tally STATUS PASSED FAILED: a runner that failed without naming a case counts as one failure.
tally() {
    passed=$((passed + $2))
    failed=$((failed + ($1 != 0 && $3 == 0 ? 1 : $3)))
}

run_lint() {
    echo "== Lint"
    if HEAPLOCK_BUILD=$plain tests/lint.sh; then tally 0 1 0; else tally 1 0 1; fi
}

run_unit_tests() {
    echo "== Unit tests in $1"
    local status=0 log=$1/meson-logs/testlog.txt
    : >"$log"
    meson test -C "$1" --print-errorlogs --timeout-multiplier 10 --quiet || status=$?
    tally $status "$(grep -c '^\[ *OK \]' "$log")" "$(grep -c '^\[ *LINE *\]' "$log")"
}

# run_end_to_end FOLDER PYTEST_OPTION...
run_end_to_end() {
    echo "== End-to-end tests in $1"
    local status=0 log=$1/e2e.log
    # The distribution's Python, since that is where bootstrap.sh put pytest.
    HEAPLOCK_BUILD=$1 "${within[@]}" /usr/bin/python3 -m pytest -q -rsfE -n auto --dist loadfile \
        -p no:cacheprovider "${@:2}" | tee "$log" || status=$?
    tally $status "$(summary_count passed "$log")" "$(summary_count 'failed|errors?' "$log")"
}

# The file system of a Docker container, mounted in a namespace of our own.
run_on_overlayfs() {
    local folder
    folder=$(mktemp -d)
    mkdir "$folder"/{lower,upper,work,root}
    local layers=lowerdir=$folder/lower,upperdir=$folder/upper,workdir=$folder/work
    local within=(unshare --mount sh -ec "mount -t overlay none $folder/root -o $layers; \"\$@\"" -)
    if "${within[@]}" true 2>/dev/null; then
        echo "== On overlayfs:"
        run_end_to_end "$1" --basetemp "$folder/root/tests" -k 'not glibc' \
            tests/e2e/test_hazards.py tests/e2e/test_long_running.py
    else
        echo "== SKIPPED on overlayfs: mounting is not allowed here"
    fi
    rm -rf "$folder"
}

run_on_arm() {
    if ! command -v aarch64-linux-gnu-g++ >/dev/null || ! command -v micromamba >/dev/null ||
        [ "$(uname -m)" != x86_64 ]; then
        echo "== SKIPPED on emulated aarch64: that needs x86-64, a cross compiler and micromamba"
        return
    fi
    echo "== On emulated aarch64"
    local status=0 log=$plain/arm.log
    tests/arm/run.sh | tee "$log" || status=$?
    if [ $status = 77 ]; then
        echo "== SKIPPED on emulated aarch64: its packages could not be fetched"
        return
    fi
    tally $status "$(summary_count passed "$log")" "$(summary_count 'failed|errors?' "$log")"
}

# summary_count PATTERN LOG: adds up the matching counts on pytest's last line.
summary_count() {
    tail -n 1 "$2" | { grep -oE "[0-9]+ ($1)" || true; } | awk '{ n += $1 } END { print n + 0 }'
}

./bootstrap.sh --tests
npm ci --prefix tests --no-audit --no-fund >/dev/null
export UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1

build $plain
build $sanitized -Db_sanitize=address,undefined -Doptimization=1
run_lint
run_unit_tests $plain
run_unit_tests $sanitized
run_end_to_end $plain tests/e2e
run_on_overlayfs $plain
run_on_arm
run_end_to_end $sanitized -m 'not unsanitized' tests/e2e
