"""Judges pull requests and channels' tips against the rule book."""
