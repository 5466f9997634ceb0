"""Reads the parentheses of a PDDL file into nested lists that know their line."""

import re
from pathlib import Path

from common.errors import UsageError

MAX_CHARACTERS = 4_000_000
MAX_NESTING = 64

# A "?" begins a new word even with no space before it. DOS editors end a file with \x1a.
_TOKEN = re.compile(r"[()\n]|\??[^\s()?\x1a]+|\?")
# A typographic dash, for one, would pass for an object's name, and leave its neighbours untyped.
_FOREIGN = re.compile(r"[^\w\s!-~\x1a]")


class Form(list):
    """The words and forms between a pair of parentheses, in lower case."""

    __slots__ = ("line", "path")

    def __init__(self, path: str, line: int) -> None:
        self.path, self.line = path, line

    @property
    def head(self) -> str:
        """The first item if it is a word, and otherwise ""."""
        return self[0] if self and isinstance(self[0], str) else ""

    def __str__(self) -> str:
        text = f"({' '.join(map(str, self))})"
        return text if len(text) <= 80 else f"{text[:75]} ...)"

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {problem}")

    def forms(self, start: int = 1) -> list[Form]:
        """The items from `start` on, which must all be in parentheses."""
        for item in self[start:]:
            if isinstance(item, str):
                raise self.error(f"expected a parenthesis, and found {item[:80]!r} in {self}")
        return self[start:]


def read_definitions(path: str) -> dict[str, Form]:
    """The file's `(define (domain NAME) ...)` and `(define (problem NAME) ...)`, by their kind."""
    definitions = {}
    for form in _parse(path):
        match form:
            case ["define", ["domain" | "problem" as kind, str()], *_]:
                if kind in definitions:
                    raise form.error(f"a second {kind} begins here; give each a file of its own")
                definitions[kind] = form
            case ["in-package", *_]:  # The oldest competition files are Lisp programs.
                pass
            case Form() if definitions:
                raise form.error(f"{form} is outside (define ...); is there a ')' too many above?")
    return definitions


def _parse(path: str) -> Form:
    try:
        # PDDL is ASCII, but comments come in every encoding.
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{path} is over the limit of {MAX_CHARACTERS:,} characters")
    text = re.sub(r";.*", "", text).lower()
    if foreign := _FOREIGN.search(text):
        raise Form(path, text.count("\n", 0, foreign.start()) + 1).error(
            f"PDDL has no character {foreign[0]!r}; retype it, or save the file as UTF-8"
        )
    line, form = 1, Form(path, 1)
    enclosing: list[Form] = []
    for token in _TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token == "(":
            enclosing.append(form)
            form.append(form := Form(path, line))
            if len(enclosing) > MAX_NESTING:
                raise form.error(f"this nests deeper than the limit of {MAX_NESTING} parentheses")
        elif token != ")":
            form.append(token)
        elif enclosing:
            form = enclosing.pop()
        else:
            raise Form(path, line).error("there is a ')' too many, here or above")
    if enclosing:
        raise form.error("a ')' is missing in the form that begins here")
    return form
