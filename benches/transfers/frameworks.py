"""Times other libraries on the cases of a benchmark, and writes a table for report.py.

PyTorch and CuPy run the shapes of the transfer benchmark. With --strided, they, JAX and
nvmath-python run the cases of the strided benchmark. They get the benchmarks' 4 KiB pages and
thread count, and views made beforehand.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Collection
from pathlib import Path

from peers import method, strided, tensors

CASES = Path(__file__).parents[1] / "strided" / "cases.csv"


def chosen(routes: str | None, known: Collection[str]) -> list[str]:
    names = routes.split(",") if routes else list(known)
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"unknown route {unknown[0]!r}: the routes are {', '.join(known)}"
        )
    return names


def main() -> None:
    cores = min(len(os.sched_getaffinity(0)), 16)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="the file to write")
    parser.add_argument(
        "threads", type=int, nargs="?", default=cores, help="PyTorch's threads"
    )
    parser.add_argument("--strided", action="store_true", help="time the strided cases")
    parser.add_argument("--cases", type=Path, help="time these strided cases")
    parser.add_argument("--routes", metavar="A,B", help="time only these routes")
    options = parser.parse_intermixed_args()
    method.refuse_huge_pages()
    if options.strided or options.cases:
        cases, routes = (
            tensors.read(options.cases or CASES),
            chosen(options.routes, tensors.ROUTES),
        )
        strided.main(options.csv, cases, routes, options.threads)
    else:
        # Only now, since it imports PyTorch and CuPy.
        pitched = importlib.import_module("peers.pitched")
        pitched.main(
            options.csv, chosen(options.routes, pitched.ROUTES), options.threads
        )


if __name__ == "__main__":
    try:
        main()
    except (ImportError, OSError, ValueError) as error:
        sys.exit(str(error))
