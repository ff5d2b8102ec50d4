"""Fails if a program written against the last release would stop compiling.

released/ lists what that release promised. Each promise must still hold; additions are free. To break one on
purpose, name it in accepted.toml.

At a release, run `python3 .ci/api/check.py --renew` on the released commit, take the entries out of
accepted.toml, and commit both.

cargo-semver-checks would not do, since it does not compare types. Not seen here: items under `doc(hidden)`,
the syntax that a macro takes, variance, and the auto traits of a returned `impl Trait`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from promises import Promises, parse
from spelling import Json

HERE = Path(__file__).resolve().parent
# Features only add, so each listing of a package holds what the ones before it lack.
LISTINGS: dict[str, dict[str, list[str]]] = {
    "cuda-params": {
        "no-features": ["--no-default-features"],
        "default": [],
        "all-features": ["--all-features"],
    },
    "layout-tests": {"default": []},
}


def cargo(*arguments: str) -> bytes:
    environment = {
        "CUDARC_CUDA_VERSION": "13000",
        **os.environ,
        "RUSTDOC": str(HERE / "rustdoc"),
    }
    return subprocess.check_output(
        ["cargo", "-q", *arguments], cwd=HERE, env=environment
    )


def promises(
    workspace: Json, package: str, flags: list[str], released: set[str]
) -> set[str]:
    # cargo does not know of the JSON file, and would take an old one for fresh.
    cargo("clean", "--doc")
    options = [
        "-Zunstable-options",
        "--output-format=json",
        "--document-hidden-items",
        "--cap-lints=allow",
    ]
    cargo("rustdoc", "--lib", "-p", package, *flags, "--", *options)
    output = Path(
        workspace["target_directory"], "doc", package.replace("-", "_") + ".json"
    )
    features = next(
        each["features"] for each in workspace["packages"] if each["name"] == package
    )
    return {
        *Promises(json.loads(output.read_bytes()), released),
        *(f"{name}: feature" for name in features),
    }


def broken(released: set[str], current: set[str]) -> set[str]:
    """A promise still holds with fewer demands, and for a function that has become `const`."""
    offers = defaultdict(list)
    for claim, demands in map(parse, current):
        offers[claim].append(demands)
        offers[claim.replace(": const ", ": ", 1)].append(demands)
    parsed = ((promise, *parse(promise)) for promise in released)
    return {
        promise
        for promise, claim, met in parsed
        if not any(asked <= met for asked in offers[claim])
    }


def topic(promise: str) -> list[str]:
    """What a line is about: a member of an impl, else an impl, else a field, else an item."""
    return re.findall(
        r"^.*? ::\w+:|^.*?: (?:impl\b.*|field \w+|\w+)", parse(promise)[0]
    )


def report(name: str, lost: set[str], new: set[str]) -> None:
    print(f"{name}: broken promises: {len(lost)}")
    for promise in sorted(lost):
        print(f"  was: {promise}")
        for successor in sorted(each for each in new if topic(each) == topic(promise)):
            print(f"  now: {successor}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--renew", action="store_true", help="record the working tree as the release"
    )
    renew = parser.parse_args().renew
    workspace = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))
    changes = (
        []
        if renew
        else tomllib.loads((HERE / "accepted.toml").read_text()).get("change", [])
    )
    if not all(change.get("was") and change.get("why") for change in changes):
        sys.exit("accepted.toml: each change needs `was` and `why`")
    unused, failed = {change["was"] for change in changes}, False
    for package, listings in LISTINGS.items():
        released = set[str]()
        for name, flags in listings.items():
            listing = HERE / "released" / f"{package}.{name}.txt"
            if renew:
                added = promises(workspace, package, flags, released) - released
                listing.write_text("".join(f"{promise}\n" for promise in sorted(added)))
            released |= set(listing.read_text().splitlines())
            current = promises(workspace, package, flags, released)
            lost = broken(released, current)
            for change in changes:
                if change["was"] in lost and (
                    "now" not in change or change["now"] in current
                ):
                    lost.remove(change["was"])
                    unused.discard(change["was"])
            if lost:
                report(listing.stem, lost, current - released)
            else:
                print(f"{listing.stem}: {len(released)} promises hold")
            failed |= bool(lost)
    for promise in sorted(unused):
        print(f"accepted.toml names a change that was not made: {promise}")
    return int(failed or bool(unused))


if __name__ == "__main__":
    sys.exit(main())
