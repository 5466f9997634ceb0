"""The search's names in the Python API. AlphaZero shares its code, which is in `common.search`."""

from common.search.search import Model, Result, Search

__all__ = ["Model", "Result", "Search"]
