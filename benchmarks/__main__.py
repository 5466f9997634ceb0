"""Prints the speed of every program as one Markdown table; docs/speed.md explains it.

EXTRAS=bench run_scripts/env.sh python -m benchmarks [--only=REGEX] [--swap]
"""

import argparse
import re
from typing import Any

from benchmarks.cases import all_cases

HEADER = "| Program | Settings | Way | Rate | Ratio | Start | Memory | Save | Resume | Evaluate |"


def cells(row: dict[str, Any]) -> list[str]:
    ratio = ""
    if "reference" in row:
        name, rate = row["reference"]
        ratio = f"**{row['rate'] / rate:.3g}** x {name} {rate:,.0f}"
    digits = {"start": 1, "memory": 2, "save": 1, "resume": 1, "evaluate": 1}
    costs = [f"{row[key]:.{places}f}" if key in row else "" for key, places in digits.items()]
    return [row["way"], f"{row['rate']:,.{int(row['rate'] < 100)}f}", ratio, *costs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="rows whose program and settings match this")
    parser.add_argument("--swap", action="store_true", help="exchange command line and Python API")
    args = parser.parse_args()
    print(HEADER, re.sub(r"[^|]+", "---", HEADER), sep="\n")
    for case in all_cases():
        if re.search(args.only, f"{case.program} {case.flags}"):
            row = [case.program, case.flags, *cells(case.measure(args.swap))]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
