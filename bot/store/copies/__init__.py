"""Copies of what GitHub holds. All can be fetched again, unless marked "Not disposable"."""
