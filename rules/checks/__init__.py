"""Judges pull requests and channels' tips against the rulebook."""
