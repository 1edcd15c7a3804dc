"""Examines an installation from end to end. Only a trial changes anything on GitHub."""
