"""Parses and validates `.github/merge-train.yml`."""
