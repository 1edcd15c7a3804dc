"""Examines an installation from end to end. It changes nothing on GitHub."""
