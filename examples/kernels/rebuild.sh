#!/usr/bin/env bash
# Rebuilds the PTX of the examples and tests. It needs nvcc and ptxas on the PATH.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The PTX version is lowered so that older drivers load it; ptxas then proves that it still holds.
build() {
    nvcc -ptx -arch="$2" "$1.cu" -o "$1.ptx"
    sed -i -e '/^\s*\/\//d' -e '/^\s*$/d' -e "s/^\.version .*/.version $3/" "$1.ptx"
    ptxas -arch=sm_90 "$1.ptx" -o /dev/null
}

build examples/kernels/examples sm_75 7.0
build examples/kernels/tma sm_90 8.0
build tests/kernels/sampling sm_75 7.0
