#!/usr/bin/env bash
# Installs the packages that are missing, on Debian or Ubuntu. Elsewhere it lists them.
#   ./bootstrap.sh          what building needs
#   ./bootstrap.sh --tests  also what tests/run.sh needs
set -euo pipefail

build_packages=(
    gcc libc6-dev meson ninja-build pkg-config
    libunwind-dev liblzma-dev zlib1g-dev uthash-dev libdw-dev libiberty-dev
    libjansson-dev libinih-dev
)
# Without these only the dashboard is left out.
build_extras=(libmicrohttpd-dev libjs-dygraphs)

test_packages=(
    git g++ clang make binutils libcmocka-dev python3-pytest python3-pytest-xdist
    clang-format clang-tidy shellcheck flake8
    sqlite3 redis-server libjemalloc2 libtcmalloc-minimal4 libmimalloc-dev
    golang-go python3-jsonschema
)
# Not in every release under these names.
test_extras=(libclang-rt-dev chromium)

case "${1:-}" in
"") wanted=("${build_packages[@]}") extras=("${build_extras[@]}") ;;
--tests)
    wanted=("${build_packages[@]}" "${test_packages[@]}")
    extras=("${build_extras[@]}" "${test_extras[@]}")
    # Node often comes from outside the distribution, and then its packages conflict.
    command -v npm >/dev/null || wanted+=(nodejs npm)
    ;;
*)
    echo "usage: $0 [--tests]" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Install your system's equivalents of these packages:"
    printf '  %s\n' "${wanted[@]}"
    printf '  %s (optional)\n' "${extras[@]}"
    exit 0
fi

# Provided names count too: a release may rename a package and keep its old name that way.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr -s ', ' '\n')

missing_among() {
    for package; do
        grep -qxF -- "$package" <<<"$installed" || echo "$package"
    done
}

available_among() {
    for package; do
        if LC_ALL=C apt-cache policy "$package" | grep 'Candidate: [0-9]' >/dev/null; then
            echo "$package"
        fi
    done
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "Cannot install without root or sudo. As root, run: apt-get install ${missing[*]}" >&2
        exit 1
    fi
}

mapfile -t missing < <(missing_among "${wanted[@]}")
mapfile -t missing_extras < <(missing_among "${extras[@]}")
if [ ${#missing[@]} = 0 ]; then
    mapfile -t missing < <(available_among "${missing_extras[@]}")
    [ ${#missing[@]} != 0 ] || exit 0
fi

as_root apt-get update -qq || echo "apt-get update failed; trying the lists already here" >&2
mapfile -t missing < <(missing_among "${wanted[@]}" && available_among "${missing_extras[@]}")
echo "Installing: ${missing[*]}"
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
