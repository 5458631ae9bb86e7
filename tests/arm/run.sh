#!/usr/bin/env bash
# Tests the aarch64 port under emulation, on Debian or Ubuntu for x86-64. It exits 77 if what it
# needs cannot be fetched.
#   tests/arm/run.sh [PYTEST_ARGUMENT...]           under qemu-user, which is quick
#   tests/arm/run.sh --system [PYTEST_ARGUMENT...]  on an Arm kernel, which has ptrace and perf too
set -euo pipefail
cd "$(dirname "$0")/../.."
arm=$PWD/build-arm
root=$arm/root
pytest=(/usr/bin/python3 -m pytest -q -rsfE -p no:cacheprovider)
export HEAPLOCK_BUILD=$arm/build

# write_compilers FOLDER: the test programs sign their return addresses, and Debian's do not.
write_compilers() {
    mkdir -p "$1"
    for pair in cc:gcc gcc:gcc c++:g++ g++:g++; do
        printf '#!/bin/sh\nexec aarch64-linux-gnu-%s -mbranch-protection=standard "$@"\n' \
            "${pair#*:}" >"$1/${pair%:*}"
    done
    printf '#!/bin/sh\nexec %s --target=aarch64-linux-gnu -mbranch-protection=standard "$@"\n' \
        "$(command -v clang)" >"$1/clang"
    chmod +x "$1"/{cc,gcc,c++,g++,clang}
    ln -sf /usr/bin/aarch64-linux-gnu-objcopy "$1/objcopy"
    ln -sf /usr/bin/aarch64-linux-gnu-strip "$1/strip"
}

# Debian's qemu-user can neither exec nor wipe a page on fork, so this one is conda-forge's.
under_user_emulation() {
    [ $# != 0 ] || set -- tests/e2e/test_{hazards,answers,captures}.py -k "not 2_34 and not damage" \
        tests/e2e/test_safety.py::test_cached_unwinder_agrees_with_a_plain_walk
    tests/arm/unpack.sh "$arm" dash sqlite3 python3
    [ -x "$arm/qemu/bin/qemu-execve-aarch64" ] ||
        micromamba create -q -y -p "$arm/qemu" -c conda-forge qemu-execve-aarch64 || exit 77
    write_compilers "$arm/compilers"
    PATH=$arm/compilers:$PATH QEMU_EXECVE=$arm/qemu/bin/qemu-execve-aarch64 QEMU_LD_PREFIX=$root \
        QEMU_CPU=max,pauth-impdef=on "${pytest[@]}" -n auto "$@"
}

# The whole system is an initramfs, so the kernel needs no modules. ARM_KERNEL names another kernel.
under_system_emulation() {
    [ $# != 0 ] || set -- tests/e2e/test_{hazards,answers}.py -k "not 2_34 and not clang"
    tests/arm/unpack.sh "$arm" bash dash coreutils grep sed mount util-linux procps strace g++ \
        python3-pytest sqlite3 libjemalloc-dev libtcmalloc-minimal4 libmimalloc-dev \
        linux-image-cloud-arm64
    local extra=$arm/extra image=$arm/initramfs
    rm -rf "$extra"
    write_compilers "$extra/usr/local/bin"
    ln -s /usr/bin/true "$extra/usr/local/bin/ninja"
    mkdir -p "$extra$PWD" "$extra"/{proc,sys,dev,tmp}
    tar -c --exclude node_modules --exclude '*.[oa]' examples include tests build-arm/build |
        tar -x -C "$extra$PWD"
    cat >"$extra/init" <<END
#!/bin/bash
export PATH=/usr/local/bin:/usr/bin:/usr/sbin HEAPLOCK_BUILD=${HEAPLOCK_BUILD@Q} LANG=C.UTF-8
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
mkdir /dev/shm; mount -t tmpfs none /dev/shm; mount -t tmpfs none /tmp
ln -s /proc/self/fd /dev/fd
cd ${PWD@Q} && ${pytest[*]} --color=no ${@@Q}
echo "exit status \$?"
echo o >/proc/sysrq-trigger; sleep 60
END
    chmod +x "$extra/init"
    for folder in "$root" "$extra"; do
        (cd "$folder" && find . \( -path ./boot -o -path ./usr/lib/modules \) -prune -o -print0 |
            cpio --quiet -0 -o -H newc -R 0:0)
    done >"$image"
    qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on -smp 2 -m 6G -nographic -no-reboot \
        -nic none -kernel "${ARM_KERNEL:-$(find "$root/boot" -name 'vmlinuz-*' | sort -V | tail -n 1)}" \
        -initrd "$image" -append 'quiet panic=-1' </dev/null | tee "$arm/system.log"
    grep -q '^exit status 0' "$arm/system.log"
}

tests/arm/build.sh
if [ "${1:-}" = --system ]; then
    under_system_emulation "${@:2}"
else
    under_user_emulation "$@"
fi
