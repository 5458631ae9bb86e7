#!/usr/bin/env bash
# Installs the packages that are missing, on Debian or Ubuntu. Elsewhere it lists them.
#   ./bootstrap.sh             what building needs
#   ./bootstrap.sh --packages  also what packaging/build.sh needs
#   ./bootstrap.sh --tests     also what tests/run.sh needs
set -euo pipefail

build_packages=(
    gcc libc6-dev meson ninja-build pkg-config
    libunwind8 zlib1g-dev libdeflate-dev uthash-dev libdw-dev libiberty-dev
    libjansson-dev libinih-dev liblzma-dev libdebuginfod-dev
)
# Without these only the dashboard is left out.
build_extras=(libmicrohttpd-dev libjs-dygraphs)
packaging_tools=(debhelper patchelf)

# On RHEL and its rebuilds, several are in the CRB and EPEL repositories.
fedora_packages=(
    gcc glibc-devel meson ninja-build pkgconf-pkg-config
    libunwind-devel zlib-devel zlib-static libdeflate-devel uthash-devel elfutils-devel
    binutils-devel jansson-devel inih-devel xz-devel elfutils-debuginfod-client-devel
    libmicrohttpd-devel
)

test_packages=(
    git g++ clang make binutils libcmocka-dev python3-pytest python3-pytest-xdist
    clang-format clang-tidy shellcheck flake8
    sqlite3 redis-server libjemalloc-dev libtcmalloc-minimal4 libmimalloc-dev
    golang-go python3-jsonschema bindfs strace libabsl-dev libglib2.0-dev dwz xz-utils
    debuginfod gfortran libpython3-dev lintian mandoc zsh fish
)
# Not in every release under these names.
test_extras=(
    libclang-rt-dev libomp-dev chromium firefox-esr libpython3.11-testsuite locales-all musl-tools
)

case "${1:-}" in
"") wanted=("${build_packages[@]}") extras=("${build_extras[@]}") ;;
--packages) wanted=("${build_packages[@]}" "${packaging_tools[@]}") extras=("${build_extras[@]}") ;;
--tests)
    wanted=("${build_packages[@]}" "${packaging_tools[@]}" "${test_packages[@]}")
    extras=("${build_extras[@]}" "${test_extras[@]}")
    [ "$(uname -m)" != x86_64 ] || extras+=(g++-aarch64-linux-gnu)
    # Node often comes from outside the distribution, and then its packages conflict.
    command -v npm >/dev/null || wanted+=(nodejs npm)
    command -v rustc >/dev/null || wanted+=(rustc)
    ;;
*)
    echo "usage: $0 [--packages | --tests]" >&2
    exit 2
    ;;
esac

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. On Fedora, or on RHEL with CRB and EPEL, building needs:"
    echo "  dnf install ${fedora_packages[*]}"
    echo "The dashboard also needs dygraphs: give meson its folder, as -Ddygraphs_dir=FOLDER."
    echo "Elsewhere, install your system's equivalents of these packages:"
    printf '  %s\n' "${wanted[@]}" libunwind-dev
    printf '  %s (optional)\n' "${extras[@]}"
    exit 0
fi

# Provided names count too: a release may rename a package and keep its old name that way.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr -s ', ' '\n')

# LLVM's libunwind, which libc++-dev needs, is another library that claims the name libunwind-dev.
# Installing the real one would remove it. Only its headers are needed, so those are unpacked here.
headers=$(dirname "$0")/build-deps/include
needs_headers=false
if [ "$(dpkg-query -W -f '${db:Status-Status}' libunwind-dev 2>/dev/null)" != installed ]; then
    if ! grep -qxF libunwind-dev <<<"$installed"; then
        wanted+=(libunwind-dev)
    elif [ ! -d "$headers" ]; then
        needs_headers=true
    fi
fi

unpack_headers() {
    local scratch
    scratch=$(mktemp -d)
    (cd "$scratch" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" libunwind-dev &&
        dpkg-deb -x ./*.deb files) || return
    mkdir -p "$headers"
    find "$scratch/files/usr/include" -name 'libunwind-*.h' -exec cp {} "$headers" \;
    rm -r "$scratch"
    echo "Unpacked libunwind's headers into $headers"
}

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

update_lists() {
    as_root apt-get update -qq || echo "apt-get update failed; trying the lists already here" >&2
}

mapfile -t missing < <(missing_among "${wanted[@]}")
if $needs_headers; then
    unpack_headers 2>/dev/null || { update_lists && unpack_headers; }
fi
mapfile -t missing_extras < <(missing_among "${extras[@]}")
if [ ${#missing[@]} = 0 ]; then
    mapfile -t missing < <(available_among "${missing_extras[@]}")
    [ ${#missing[@]} != 0 ] || exit 0
fi

update_lists
mapfile -t missing < <(missing_among "${wanted[@]}" && available_among "${missing_extras[@]}")
echo "Installing: ${missing[*]}"
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}"
