"""Prints the table and the means of a benchmark's runs as Markdown, and draws the chart.

Usage: report.py CHART.svg RUN.csv FRAMEWORKS.csv [RUN.csv FRAMEWORKS.csv ...]

The runs are all of the transfer benchmark or all of the strided one. A time is the median over them.
"""

import sys
from pathlib import Path

from reports import pitched, runs, strided


def main(chart: Path, *paths: Path) -> None:
    is_strided = "case" in runs.rows(paths[0])[0]
    report, column = (strided, "case") if is_strided else (pitched, "shape")
    every = [runs.read(*pair, column) for pair in zip(paths[::2], paths[1::2])]
    chart.write_text("\n".join(report.svg(every)) + "\n")
    print("\n".join(report.markdown(every)))


if __name__ == "__main__":
    if len(sys.argv) < 4 or len(sys.argv) % 2:
        sys.exit(__doc__)
    try:
        main(*map(Path, sys.argv[1:]))
    except OSError as error:
        sys.exit(str(error))
    except (LookupError, ValueError) as error:
        sys.exit(f"the files are not whole runs of one benchmark: {error!r}")
