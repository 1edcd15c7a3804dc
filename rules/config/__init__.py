"""Reads `.github/merge-train.yml`."""
