"""Copies of what GitHub holds. All of it can be fetched again, but for what says otherwise."""
