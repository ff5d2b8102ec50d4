"""Makes the committed PTX files, and checks that each was made from its source as that stands.

A `.cu` file names its compiler, its oldest chip and its PTX version in a comment:

    // compiler: clang sm_52 6.0     needs clang++ only, so the file may include no toolkit header
    // compiler: nvcc sm_75 7.0      needs nvcc and ptxas

To add kernels, write such a file anywhere in the repository and build it. Hold what it shares with Rust
against it with the layout check, as `kernels` in .ci/run and layout-tests/tests/check/own_kernels.rs do.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
STAMP = "// SHA-256 of the source: "


def files(suffix: str) -> list[Path]:
    command = ["git", "ls-files", "-z", "-co", "--exclude-standard", f"*{suffix}"]
    # These are compiled as whole programs, and have no PTX file.
    command += [":!watch/tests", ":!benches"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in names if (ROOT / name).is_file()]


def with_includes(source: Path) -> str:
    """The text of a file, with the headers that it includes in quotes."""
    return re.sub(
        r'(?m)^#include "(.*)"$',
        lambda found: with_includes(source.parent / found[1]),
        source.read_text(),
    )


def stamp(source: Path) -> str:
    # As text, so that a checkout's line endings do not count.
    digest = hashlib.sha256(with_includes(source).encode())
    return f"{STAMP}{digest.hexdigest()}\n"


def clang(source: Path, chip: str, version: str, output: Path) -> None:
    options = f"-x cuda --cuda-device-only --cuda-gpu-arch={chip} -nocudainc -nocudalib -std=c++17 -O3 -S"
    options += f" -Xclang -target-feature -Xclang +ptx{version.replace('.', '')}"
    options += " -mllvm -disable-lsr -Wno-unknown-cuda-version"
    subprocess.check_call(["clang++", *options.split(), source, "-o", output])


def nvcc(source: Path, chip: str, version: str, output: Path) -> None:
    subprocess.check_call(["nvcc", "-ptx", f"-arch={chip}", source, "-o", output])
    code = re.sub(r"(?m)^[ \t]*(//.*)?\n", "", output.read_text())
    # The version is lowered so that older drivers load it; ptxas then proves that it still holds.
    output.write_text(re.sub(r"(?m)^\.version .*", f".version {version}", code))
    subprocess.check_call(["ptxas", "-arch=sm_90", output, "-o", os.devnull])


def build(source: Path) -> None:
    recipe = re.search(
        r"(?m)^// compiler: (clang|nvcc) (\S+) (\S+)$", source.read_text()
    )
    if not recipe:
        sys.exit(f"{source} has no line `// compiler: clang|nvcc CHIP VERSION`")
    with TemporaryDirectory() as folder:
        output = Path(folder, "output.ptx")
        {"clang": clang, "nvcc": nvcc}[recipe[1]](source, recipe[2], recipe[3], output)
        source.with_suffix(".ptx").write_text(stamp(source) + output.read_text())


def is_fresh(source: Path) -> bool:
    ptx = source.with_suffix(".ptx")
    return ptx.exists() and ptx.read_text().startswith(stamp(source))


def faults() -> Iterator[str]:
    for source in files(".cu"):
        name = source.relative_to(ROOT)
        if not is_fresh(source):
            yield f"{name} is newer than its PTX; run `python3 .ci/kernels.py build`"
    for ptx in files(".ptx"):
        if ptx.read_text().startswith(STAMP) and not ptx.with_suffix(".cu").exists():
            yield f"{ptx.relative_to(ROOT)} has lost its source"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("check", help="needs no compiler")
    builder = commands.add_parser(
        "build", help="builds the named files, or else those that changed"
    )
    builder.add_argument("sources", nargs="*", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "build":
        for source in arguments.sources or [
            each for each in files(".cu") if not is_fresh(each)
        ]:
            build(source)
    elif found := list(faults()):
        sys.exit("\n".join(found))
    else:
        print(f"{len(files('.cu'))} kernel files agree with their PTX")


if __name__ == "__main__":
    main()
