"""How a command ends."""

FINDING = 1
BAD_INPUT = 2


class BadInput(Exception):
    """Ends the command with status 2 and no traceback. The message names the cause and the cure."""
