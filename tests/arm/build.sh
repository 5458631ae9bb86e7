#!/usr/bin/env bash
# Cross-compiles for aarch64 into build-arm/build, against the packages in build-arm/root.
set -euo pipefail
cd "$(dirname "$0")/../.."
arm=$PWD/build-arm
root=$arm/root
libraries=$root/usr/lib/aarch64-linux-gnu

tests/arm/unpack.sh "$arm" libc6-dev libstdc++6 libunwind-dev zlib1g-dev libdeflate-dev uthash-dev \
    libdw-dev libiberty-dev libjansson-dev libinih-dev liblzma-dev libdebuginfod-dev \
    libmicrohttpd-dev

cat >"$arm/cross.ini" <<END
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot=$root', '-B$libraries', '-Wl,-rpath-link,$libraries']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'

[properties]
sys_root = '$root'
pkg_config_libdir = ['$libraries/pkgconfig', '$root/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
[ -f "$arm/build/build.ninja" ] ||
    meson setup "$arm/build" --cross-file "$arm/cross.ini" --werror >/dev/null
log=$(ninja -C "$arm/build" all tests/libheaplock_cross_check.so) || { echo "$log" && exit 1; }
