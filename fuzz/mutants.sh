#!/usr/bin/env bash
# Runs cargo-mutants on the geometry and the rules, and installs it if it is missing. Fails if a mutant survives.
#
# usage: fuzz/mutants.sh [OPTION...]     (options of `cargo mutants`, such as `--re overlap`)
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_PROFILE_DEV_DEBUG=0 CARGO_INCREMENTAL=1 RUST_BACKTRACE=0
command -v cargo-mutants >/dev/null || cargo install --debug --locked cargo-mutants

# A copy without the dev-dependencies, which would put the runtime into every build.
work=${CARGO_TARGET_DIR:-target}/mutants
unset CARGO_TARGET_DIR
rm -rf "$work"/{.cargo,docs,src,tests}
mkdir -p "$work"
cp -r --parents .cargo Cargo.lock docs src tests/geometry tests/rules "$work"
sed -e '/^members = /d' -e '/^\[dev-dependencies\]/,$d' Cargo.toml >"$work/Cargo.toml"
cd "$work"

# Each build expands the mirrors' derives again, so optimised macros pay off.
export CARGO_PROFILE_DEV_BUILD_OVERRIDE_OPT_LEVEL=2
# A mutant may allocate without end.
ulimit -v $((8 << 20))

# The smallest build and the quickest tests catch most mutants. Status 2 and 3 mean that some are left.
cargo mutants --in-place --no-default-features --cargo-arg=--test=rules "$@" || (($? == 2 || $? == 3))
echo "== the survivors, against the runtime and every small case"
cargo mutants --in-place --iterate --cargo-arg=--test={rules,geometry} "$@"
