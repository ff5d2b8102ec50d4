#!/usr/bin/env bash
# Builds the wheel, installs it in a fresh environment with no Rust in reach, and has it find a mistake.
#
# usage: watch/tests/wheel.sh [OPTION...]    the options are those of `maturin build`, such as --release
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch/builder"
"$scratch/builder/bin/pip" install -q maturin
"$scratch/builder/bin/maturin" build -q --locked --out "$scratch/wheels" "$@"

python3 -m venv "$scratch/user"
as_user() {
    env -i PATH="$scratch/user/bin" "$@"
}
as_user pip install -q --no-index --find-links "$scratch/wheels" cuda-params-watch
status=0
as_user cuda-params-watch --host --error-exitcode 9 -- python tests/programs/lines.py 2>"$scratch/report" || status=$?
if ((status != 9)) || ! grep -q 'x error Unordered in cuMemsetD8Async at .*lines.py:' "$scratch/report"; then
    cat "$scratch/report" >&2
    echo "the installed command ended with status $status, where 9 and a finding were due" >&2
    exit 1
fi
echo "installed $(basename "$scratch"/wheels/*.whl)"
