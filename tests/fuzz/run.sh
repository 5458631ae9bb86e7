#!/usr/bin/env bash
# Fuzzes the capture reader and the parsers of text, side by side, for SECONDS (600). Needs clang
# with libFuzzer. Logs, and inputs that fail, are left in build-fuzz.
set -euo pipefail
cd "$(dirname "$0")/../.."

build='build-fuzz'
checks=(-g '-fsanitize=address,undefined' -fno-sanitize-recover=all)
[ -f $build/build.ninja ] || CC=clang meson setup $build -Ddashboard=disabled \
    -Dc_args="${checks[*]} -fsanitize=fuzzer-no-link" >/dev/null
ninja -C $build tests/libfuzz_{reader,text}.a >/dev/null

mkdir -p $build/{reader,text}
/usr/bin/python3 tests/fuzz/seeds.py $build/reader tests/golden/*.hl*
{ printf '\0' && cat examples/audio_loop.ini; } >$build/text/budget
printf '\1# known\nleak:^ns::*<int>$\nleak:libparse.so\n' >$build/text/suppressions
printf '\0021000 20 JS:*run /app/main.js:3:7\n0x10 0x8 Ljava/lang/Long;::sum\n' >$build/text/map
printf '\0031.5 MiB\n20ms\n5%%\nrun.%%q{HOME}.%%p\n127.0.0.1:80\nhttp://localhost:80' >$build/text/values
printf '\4*::push_back\n_ZNSt6vectorIiSaIiEE9push_backERKi.cold\n_RNvCs1_3app4main\n__a_MOD_b\n%s' \
    'std::map<int, std::pair<a, b>>::operator<<(x)' >$build/text/names
printf '\5report\n--by=peak\n--top\n3\n--size\n1..64\n--\nrun.hl' >$build/text/command

fuzzers=()
for name in reader text; do
    clang "${checks[@]}" -fsanitize=fuzzer $build/tests/libfuzz_$name.a -o $build/fuzz_$name \
        -ldw -lelf -liberty -ljansson -linih -ldeflate -llzma -lz -lm
    $build/fuzz_$name -max_total_time="${1:-600}" -timeout=10 -max_len=16384 \
        -artifact_prefix=$build/$name- $build/$name &>$build/$name.log &
    fuzzers+=($!)
done
status=0
for fuzzer in "${fuzzers[@]}"; do
    wait "$fuzzer" || status=1
done
tail -n 3 $build/{reader,text}.log
exit $status
