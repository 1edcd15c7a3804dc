"""Loads a project's current state, for any lane to decide on."""

from bot.work.context.loader import ProjectLoader
from bot.work.context.project_context import ProjectContext

__all__ = ["ProjectContext", "ProjectLoader"]
