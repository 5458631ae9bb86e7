#!/bin/sh
# Prints an initialiser for each system call that the headers know. The arguments run the compiler.
set -eu
echo '#include <sys/syscall.h>' | "$@" -dM -E - |
    sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p'
