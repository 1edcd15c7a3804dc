"""Caches parsers' results, so that a long text is not parsed again for each decision."""

from collections.abc import Callable
from threading import Condition
from typing import Any, Generic, ParamSpec, TypeVar

from cachetools import LRUCache, cached

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_BYTES_KEPT = 8 * 2**20
_BYTES_PER_ENTRY = 1024


def text_size(*arguments: object) -> int:
    """The total length of the arguments that are text or bytes."""
    return sum(len(each) for each in arguments if isinstance(each, str | bytes))


class CachedParser(Generic[Arguments, Result]):
    """A parser with a cache, bounded by the texts' size. Threads share one parse of a text."""

    def __init__(self, parse: Callable[Arguments, Result]) -> None:
        @cached(LRUCache(_BYTES_KEPT, lambda kept: kept[0]), condition=Condition())
        def weighed(*arguments: Any, **named: Any) -> tuple[int, Result]:
            return _BYTES_PER_ENTRY + text_size(*arguments), parse(*arguments, **named)

        self._weighed = weighed
        self.forget = weighed.cache_clear

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return self._weighed(*arguments, **named)[1]
