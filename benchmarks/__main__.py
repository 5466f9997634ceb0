"""Prints the speed of every program as CSV; docs/speed.md explains the columns.

EXTRAS=bench run_scripts/env.sh python -m benchmarks [--only=REGEX] [--swap]
"""

import argparse
import csv
import re
import sys
from typing import Any

from benchmarks.cases import all_cases

COST_DIGITS = {"start": 1, "memory": 2, "save": 1, "resume": 1, "evaluate": 1}
COLUMNS = ["program", "settings", "way", "rate", "ratio", "reference", "its_rate", *COST_DIGITS]


def cells(row: dict[str, Any]) -> list[str]:
    ratio = ["", "", ""]
    if "reference" in row:
        name, rate = row["reference"]
        ratio = [f"{row['rate'] / rate:.3g}", name, f"{rate:.0f}"]
    costs = [f"{row[key]:.{places}f}" if key in row else "" for key, places in COST_DIGITS.items()]
    return [row["way"], f"{row['rate']:.{int(row['rate'] < 100)}f}", *ratio, *costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="rows whose program and settings match this")
    parser.add_argument("--swap", action="store_true", help="exchange command line and Python API")
    args = parser.parse_args()
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(COLUMNS)
    for case in all_cases():
        if re.search(args.only, f"{case.program} {case.flags}"):
            table.writerow([case.program, case.flags, *cells(case.measure(args.swap))])
            sys.stdout.flush()


if __name__ == "__main__":
    main()
