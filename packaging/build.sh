#!/usr/bin/env bash
# Builds a package into the current folder, from this source or from a git URL.
#   packaging/build.sh deb [GIT_URL]      for this release of Debian or Ubuntu
#   packaging/build.sh tarball [GIT_URL]  for any system with glibc 2.34 or later
set -euo pipefail
OLDEST_GLIBC=2.34

fail() {
    echo "$0: $*" >&2
    exit 2
}

quietly() {
    "$@" >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && fail "$1 failed"; }
}

build_deb() {
    local packager="${DEBFULLNAME:-heaplock developers} <${DEBEMAIL:-heaplock@example.org}>"
    cp -r packaging/debian debian
    sed -i "s|@PACKAGER@|$packager|" debian/control
    printf 'heaplock (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "$version" "$version" "$packager" "$(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})" \
        >debian/changelog
    # bootstrap.sh has seen to the dependencies, where it may be that libunwind-dev cannot be one.
    DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS:-}" quietly dpkg-buildpackage -b -d -us -uc
    package=$(echo "$scratch"/heaplock_*.deb)
}

# bundle FILE TREE: copies the libraries that FILE loads, but for glibc's own, with their licences.
bundle() {
    local library
    for library in $(ldd "$1" | awk '$2 == "=>" { print $3 }'); do
        [[ $library != */lib[cm].so.6 ]] || continue
        bundle_one "$library" "$2"
    done
}

bundle_one() {
    local copy owner
    copy=$2/lib/heaplock/$(basename "$1")
    install -D -m 644 "$1" "$copy"
    patchelf --set-rpath "\$ORIGIN" "$copy"
    owner=$(dpkg-query -S "*/$(basename "$(realpath "$1")")" | sed -n '1s/:.*//p')
    copy_licence "$owner" "$2"
}

copy_licence() {
    install -D -m 644 "/usr/share/doc/$1/copyright" "$2/share/doc/heaplock/licences/$1"
    dpkg-query -W -f '${source:Package} ${source:Version}\n' "$1" >>"$scratch/sources"
}

check_glibc() {
    local file newest
    for file; do
        newest=$(objdump -p "$file" | sed -n '/^Version References/,$s/.* GLIBC_\([0-9.]*\)$/\1/p' |
            sort -V | tail -n 1)
        printf '%s\n' "$newest" $OLDEST_GLIBC | sort -CV ||
            fail "$(basename "$file") needs glibc $newest; build on Debian 12 or Ubuntu 22.04"
    done
}

build_tarball() {
    local name tree server part
    name=heaplock-$version-$(uname -m)
    tree=$scratch/$name
    quietly meson setup build --prefix / --libdir lib --buildtype plain -Doptimization=2 --strip
    quietly meson install -C build --destdir "$tree"
    bundle "$tree/bin/heaplock" "$tree"
    # `serve` loads this when it starts.
    server=$(cc -print-file-name=libmicrohttpd.so.12)
    [ ! -f "$server" ] || { bundle_one "$server" "$tree" && bundle "$server" "$tree"; }
    for part in libunwind8 libiberty-dev libjs-dygraphs; do
        [ ! -d "/usr/share/doc/$part" ] || copy_licence $part "$tree"
    done
    sort -u "$scratch/sources" >"$tree/share/doc/heaplock/licences/debian-sources"
    cp -L /usr/share/common-licenses/{L,}GPL-[23]* "$tree/share/doc/heaplock/licences"
    install -m 644 LICENSE "$tree/share/doc/heaplock"
    patchelf --set-rpath "\$ORIGIN/../lib/heaplock" "$tree/bin/heaplock"
    sed -i "s|^prefix=.*|prefix=\${pcfiledir}/../..|" "$tree/lib/pkgconfig/heaplock.pc"
    check_glibc "$tree"/bin/* "$tree"/lib/*.so "$tree"/lib/heaplock/*
    package=$tree.tar.gz
    tar -czf "$package" -C "$scratch" --owner 0 --group 0 "$name"
}

[[ ${1:-} =~ ^(deb|tarball)$ && $# -le 2 ]] || fail "usage: $0 deb|tarball [GIT_URL]"
destination=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if [ $# = 2 ]; then
    git clone -q --depth 1 -- "$2" "$scratch/source"
else
    mkdir "$scratch/source"
    tar -c -C "$(dirname "$0")/.." --exclude node_modules LICENSE README.md bootstrap.sh meson.build \
        meson_options.txt analyzer docs examples include packaging preload tests | tar -x -C "$scratch/source"
fi
cd "$scratch/source"
./bootstrap.sh --packages >&2
version=$(sed -n "s/^  version: '\(.*\)',/\1/p" meson.build)
"build_$1"
mv "$package" "$destination"
echo "$destination/$(basename "$package")"
