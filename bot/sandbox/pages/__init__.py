"""The pages that a browser sees. Importing a module adds its pages."""

from bot.sandbox.pages import login, registration, views

__all__ = ["login", "registration", "views"]
