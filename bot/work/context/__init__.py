"""Loads a project's current state, for any lane to decide on."""

from bot.work.context.loader import ProjectContext, ProjectLoader

__all__ = ["ProjectContext", "ProjectLoader"]
