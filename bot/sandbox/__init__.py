"""A local stand-in for GitHub. It shares no code with the bot, and so none of its mistakes."""
