"""Decides which of the config's `policies:` apply to a pull request, and what they do to it."""
