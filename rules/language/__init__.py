"""Parses what people type on GitHub: references, rules in descriptions, and commands."""
