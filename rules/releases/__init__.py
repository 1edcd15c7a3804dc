"""Releases: what one consists of, when a channel may have one, and its lock."""
