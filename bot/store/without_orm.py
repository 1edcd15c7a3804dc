"""Imports SQLAlchemy's asyncio engine without the ORM, whose 6 MB a server would hold for good."""

import sys
from importlib import import_module
from types import ModuleType

_PACKAGE = "sqlalchemy.ext.asyncio"
_FOR_THE_ORM = (f"{_PACKAGE}.session", f"{_PACKAGE}.scoping")


class _Unused(ModuleType):
    def __getattr__(self, name: str) -> None:
        if name.startswith("__"):
            raise AttributeError(name)


def import_engine_without_orm() -> None:
    """The package's names for sessions are then None. The store uses only connections."""
    if _PACKAGE in sys.modules:
        return
    sys.modules.update({name: _Unused(name) for name in _FOR_THE_ORM})
    try:
        import_module(_PACKAGE)
    finally:
        for name in _FOR_THE_ORM:
            del sys.modules[name]
