"""Fetch, decide, act: the only code that changes anything on GitHub."""
