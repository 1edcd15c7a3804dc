"""A project as it stands now, for any lane to decide on."""

from bot.work.view.looking import look
from bot.work.view.view import View

__all__ = ["View", "look"]
