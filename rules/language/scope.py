"""What a reader must know of the place where a text is written."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Scope:
    """Hashable, so that readings can be cached by text and scope. Names are in lower case."""

    channels: tuple[str, ...] = ()
    """As the config spells them."""
    own_names: frozenset[str] = frozenset()
    """Every name of this repository: `vllm#1, #2` is not ambiguous in vllm."""
    repo_names: frozenset[str] = frozenset()
    """Every name known to mean a repository: it tells `b12x #3` from `whether #3`."""
    renamed: frozenset[tuple[str, str]] = frozenset()
    """The old and the present name of each channel that was renamed after the text was written."""
