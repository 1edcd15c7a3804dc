"""Parses, drafts and tracks plans: the fenced `merge-train` block of an issue."""
