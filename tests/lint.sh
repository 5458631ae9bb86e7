#!/usr/bin/env bash
# Lints the files named, or else the whole project. Needs a configured build folder:
# HEAPLOCK_BUILD, by default ./build.
set -uo pipefail

root=$(realpath "$(dirname "$0")/..")
build=$(realpath -m "${HEAPLOCK_BUILD:-$root/build}")
status=0

files=()
for file; do
    files+=("$(realpath -e --relative-to="$root" "$file")") || exit 2
done
cd "$root" || exit 2
if [ $# = 0 ]; then
    mapfile -t files < <(find bootstrap.sh .ci analyzer examples include packaging preload tests \
        -name node_modules -prune -o -type f -print | sort)
fi

matching() {
    printf '%s\n' "${files[@]}" | grep -E "$1"
}

# lint PATTERN COMMAND...: runs the command once, on all the files that match.
lint() {
    local chosen
    mapfile -t chosen < <(matching "$1")
    shift
    [ ${#chosen[@]} = 0 ] || "$@" "${chosen[@]}" || status=1
}

# Files that meson builds get its flags. The rest are programs that tests and examples compile.
# shellcheck disable=SC2317 # called through xargs
tidy_one() {
    local flags=(-- -Wall -Wextra -pthread -Iinclude)
    if grep -qF "/$1\"" "$build/compile_commands.json"; then
        flags=(-p "$build" --extra-arg=-Wno-unknown-warning-option
            --extra-arg=-Wno-ignored-optimization-argument)
    elif [[ $1 == *.cpp ]]; then
        flags+=(-std=gnu++20 -fsized-deallocation)
    else
        flags+=(-std=gnu17 -D_GNU_SOURCE= -Ianalyzer -Ipreload)
    fi
    # Another CPU's files need its headers.
    if [[ ${flags[0]} != -p && $1 =~ (aarch64|x86_64)\.c$ ]]; then
        [ -d "/usr/${BASH_REMATCH[1]}-linux-gnu/include" ] || return 0
        flags+=("--target=${BASH_REMATCH[1]}-linux-gnu")
    fi
    local output
    output=$(clang-tidy --quiet "$1" "${flags[@]}" 2>&1) && return
    grep -v 'warnings\? generated' <<<"$output"
    return 1
}

# shellcheck disable=SC2317 # called through lint
tidy() {
    if [ ! -f "$build/compile_commands.json" ]; then
        echo "$build is not a build folder: run meson setup build" >&2
        return 1
    fi
    export build
    export -f tidy_one
    # shellcheck disable=SC2016 # the inner shell expands it
    printf '%s\n' "$@" | xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'tidy_one "$1"' tidy
}

lint '\.(c|h|cpp)$' clang-format --dry-run --Werror
lint '\.(c|cpp)$' tidy
lint '\.sh$|^\.ci/run$' shellcheck
lint '\.bash$' shellcheck --shell bash
lint '/_heaplock$' zsh -n
lint '\.fish$' fish_indent --check
lint '\.py$' /usr/bin/python3 -m flake8
if matching '\.(m?js|ts|css)$' >/dev/null; then
    [ -d tests/node_modules ] || npm ci --prefix tests --no-audit --no-fund >/dev/null
    npm --prefix tests run --silent lint || status=1
fi
exit $status
