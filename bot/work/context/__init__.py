"""A project as it stands now, for any lane to decide on."""

from bot.work.context.loader import load_context
from bot.work.context.project_context import ProjectContext

__all__ = ["ProjectContext", "load_context"]
