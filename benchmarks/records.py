"""Reads what a benchmarked run has written."""

import json
from pathlib import Path


def read_rows(folder: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
