"""Plants faults in a copy of the kernels, one at a time. `cargo test --test kernels` must fail with each.

usage: python3 tests/kernels/mutants.py [TEXT]     (only the changed lines that hold TEXT)
"""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]

# Each barrier goes, and each comparison is off by one in each direction.
FAULTS = {
    "__syncthreads();": ["/* no barrier */"],
    " < ": [" <= ", " + 1 < "],
    " <= ": [" < ", " <= 1 + "],
    " > ": [" >= ", " > 1 + "],
    " >= ": [" > ", " + 1 >= "],
}

# Why some changed code stores the same bytes and stays within the ends.
HARMLESS = {
    "both branches give the same value": [
        "left <= WORD_BYTES ?",
        "position <= digit.last ?",
        "before <= FAR ?",
        "after <= FAR ?",
    ],
    "no value lies between the two bounds": [
        "done + 1 < ITEMS_PER_THREAD",
        "sizeof(Element) + 1 < 4",
    ],
    "a tile reaches less than half as far": ["before + 1 < FAR", "after + 1 < FAR"],
    "a word at an end of the source is read byte by byte": [
        "from - skip <= task.src",
        "2 * WORD_BYTES >= task.src",
        "(offset > source.start)",
        "(offset < source.end -",
    ],
    "a word within the source is read and dropped": [
        "offset > lead + runs.run_bytes",
        "skip + begin <= WORD_BYTES",
        "skip + end >= WORD_BYTES",
    ],
    "the index has run out, so one more digit adds nothing": [
        "place <= runs.rank",
        "place <= walk.first + walk.rank",
    ],
    "a second bound leaves the extra turn nothing to do": [
        "lane <= 4;",
        "byte <= 4;",
        "first <= runs.items",
        "i <= LOADS_PER_THREAD; i++) load_partial",
    ],
    "the next table starts with row 0 too": ["row <= tile.src_rows.total"],
    "that byte of shared memory is padding, or gets its own value": [
        "byte <= (int)WORD_BYTES"
    ],
    "joined elements of 4 B are never ragged": ["sizeof(Element) <= 4"],
}


def mutants(text: str) -> Iterator[tuple[int, str, str]]:
    """The number of the changed line, that line, and the whole changed text."""
    for found in re.finditer("|".join(map(re.escape, FAULTS)), text):
        number = text.count("\n", 0, found.start())
        for fault in FAULTS[found[0]]:
            changed = text[: found.start()] + fault + text[found.end() :]
            line = changed.split("\n")[number].strip()
            if "if constexpr" not in line:
                yield number + 1, line, changed


def excuse(line: str) -> str | None:
    for why, pieces in HARMLESS.items():
        if any(piece in line for piece in pieces):
            return why
    return None


def build_tests(folder: str) -> None:
    """Leaves their program in the folder, where later builds do not change it."""
    command = "cargo test --test kernels --no-run --message-format json"
    lines = subprocess.check_output(command.split(), cwd=ROOT, text=True).splitlines()
    programs = [json.loads(line).get("executable") for line in lines]
    shutil.copy(next(filter(None, programs)), Path(folder, "tests"))


def finding(folder: str) -> str | None:
    """How the tests fail with the kernels in this folder, if they do."""
    # A kernel may now loop for ever.
    command = "timeout 120 ./tests --nocapture --test-threads 1"
    environment = os.environ | {"CUDA_PARAMS_TEST_KERNELS": folder}
    run = subprocess.run(
        command.split(),
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if "the kernels do not compile" in run.stderr:
        sys.exit(run.stderr)
    if run.returncode == 0:
        return None
    told = re.search(r"\w+\.\w+:\d+: [^(]+|byte .* is wrong", run.stderr)
    return told[0] if told else f"status {run.returncode} {run.stderr.strip()[:160]}"


def main() -> None:
    wanted, verdicts = " ".join(sys.argv[1:]), Counter[str]()
    with TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "src/kernels", folder, dirs_exist_ok=True)
        build_tests(folder)
        if how := finding(folder):
            sys.exit(f"the tests fail with no fault: {how}")
        for source in sorted(Path(folder).glob("*.cu*")):
            text = source.read_text()
            for number, line, changed in mutants(text):
                if wanted not in line:
                    continue
                source.write_text(changed)
                how = finding(folder)
                why = excuse(line)
                if how:
                    verdict = "NOT HARMLESS" if why else "found"
                else:
                    verdict = "harmless" if why else "MISSED"
                verdicts[verdict] += 1
                place = f"{source.name}:{number}"
                print(f"{verdict}: {place}: {line}\n    {how or why}", flush=True)
            source.write_text(text)
    print(dict(verdicts))
    sys.exit(not verdicts or any(verdict.isupper() for verdict in verdicts))


if __name__ == "__main__":
    main()
