"""Regular expressions from a repository's settings, run on text from its pull requests."""

import re
from collections.abc import Callable
from functools import lru_cache


@lru_cache(maxsize=256)
def searcher(expression: str) -> Callable[[str], bool]:
    """Whether the expression occurs in a text. Raises `re.error` for a broken one.

    Python's engine can take exponential time, so it gets only what pydantic's linear one lacks:
    look-around and back-references.
    """
    from pydantic_core import SchemaError, SchemaValidator, core_schema  # Slow to import.

    try:
        linear = core_schema.str_schema(pattern=expression, regex_engine="rust-regex")
        return SchemaValidator(linear).isinstance_python
    except SchemaError:
        compiled = re.compile(expression)
        return lambda text: compiled.search(text) is not None
