"""Rewrites the manual's tables of flags from the config classes: python -m tests.flag_tables"""

import importlib
import re

from common.flags.settings import flags_of
from tests.runs import ROOT

TABLE = re.compile(r"(<!-- flags of ([\w.]+) -->\n)(?:\|.*\n)*")


def table(program):
    lines = ["| Flag | Default | Meaning |", "|---|---|---|"]
    for setting in flags_of(importlib.import_module(program).Config).values():
        choices = f" One of {', '.join(f'`{c}`' for c in setting.choices)}." * bool(setting.choices)
        names = ", ".join(f"`--{name}`" for name in (setting.name, setting.alias) if name)
        meaning = (setting.description + choices).replace("|", r"\|")
        lines.append(f"| {names} | `{setting.default_text}` | {meaning} |")
    return "\n".join(lines) + "\n"


def refreshed(text):
    return TABLE.sub(lambda match: match[1] + table(match[2]), text)


if __name__ == "__main__":
    for page in ROOT.glob("docs/*.md"):
        page.write_text(refreshed(page.read_text()))
