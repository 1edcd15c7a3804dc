"""The `checks` lane: runs commands, judges what changed, and writes what differs."""
