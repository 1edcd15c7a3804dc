"""Judges the pull requests and tips that changed, and writes the checks that differ."""
