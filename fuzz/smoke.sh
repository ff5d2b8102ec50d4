#!/usr/bin/env bash
# Runs fuzz targets side by side under AddressSanitizer, and installs cargo-fuzz if it is missing.
#
# usage: fuzz/smoke.sh [SECONDS [TARGET...]]     (default: every target for 20 s)
#        fuzz/smoke.sh --build                   (only builds them)
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-20}
if ! [[ $seconds =~ ^([1-9][0-9]*|--build)$ ]]; then
    echo "usage: $0 [SECONDS [TARGET...] | --build]" >&2
    exit 2
fi
command -v cargo-fuzz >/dev/null || CARGO_PROFILE_DEV_DEBUG=0 cargo install --debug --locked cargo-fuzz
targets=("${@:2}")
((${#targets[@]})) || read -r -d '' -a targets < <(cargo fuzz list) || true

# The sanitizer's flags are unstable; this unlocks them on a stable toolchain.
export RUSTC_BOOTSTRAP=1
# Instrumented code takes minutes to optimise fully, and so does libFuzzer.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=${CARGO_PROFILE_RELEASE_OPT_LEVEL:-1} CXXFLAGS="-g0 ${CXXFLAGS:-}"
work=${CARGO_TARGET_DIR:-target}/fuzz
# Inputs are reduced to choices before anything compares them, so tracing comparisons would guide nothing.
options=(--sanitizer address --debug-assertions --no-trace-compares --codegen-units 16)
options+=(--target-dir "$work")
cargo fuzz build "${options[@]}"
[ "$seconds" != --build ] || exit 0

# No copy here has an end on the stack, and watching for that is slow.
export ASAN_OPTIONS=detect_stack_use_after_return=0:${ASAN_OPTIONS:-}
jobs=()
trap 'kill "${jobs[@]}" 2>/dev/null' INT TERM
for target in "${targets[@]}"; do
    # libFuzzer writes to the first corpus only, so the committed one stays as it is.
    mkdir -p "$work/corpus/$target"
    cargo fuzz run "${options[@]}" "$target" "$work/corpus/$target" "fuzz/corpus/$target" -- \
        -max_total_time="$seconds" -max_len=512 -len_control=0 -entropic=0 -print_funcs=0 -timeout=60 >"$work/$target.log" 2>&1 &
    jobs+=($!)
done

status=0
for index in "${!targets[@]}"; do
    log=$work/${targets[index]}.log
    if wait "${jobs[index]}"; then
        echo "${targets[index]}: $(grep '^Done' "$log"), $(grep '^accepted\|^reached' "$log")"
    else
        echo "${targets[index]}: FAILED, see $log"
        grep -v '^#[0-9]' "$log" | tail -n 100
        status=1
    fi
done
exit $status
