#!/usr/bin/env bash
# Fuzzes the reader for SECONDS (600), from the golden captures. Needs clang with libFuzzer.
set -euo pipefail
cd "$(dirname "$0")/../.."

build='build-fuzz'
checks=(-g '-fsanitize=address,undefined' -fno-sanitize-recover=all)
[ -f $build/build.ninja ] || CC=clang meson setup $build -Ddashboard=disabled \
    -Dc_args="${checks[*]} -fsanitize=fuzzer-no-link" >/dev/null
ninja -C $build tests/libfuzz_reader.a >/dev/null
clang "${checks[@]}" -fsanitize=fuzzer $build/tests/libfuzz_reader.a -o $build/fuzz_reader \
    -ldw -lelf -liberty -ljansson -linih -ldeflate -lz -lm

mkdir -p $build/corpus
/usr/bin/python3 tests/fuzz/seeds.py $build/corpus tests/golden/*.hl*
$build/fuzz_reader -max_total_time="${1:-600}" -timeout=10 -max_len=16384 \
    -artifact_prefix=$build/ $build/corpus
