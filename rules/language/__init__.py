"""Reads what people type on GitHub: references, descriptions and commands."""
