"""A project as it stands now, for any lane to decide on."""

from bot.work.context.looking import look
from bot.work.context.view import ProjectContext

__all__ = ["ProjectContext", "look"]
