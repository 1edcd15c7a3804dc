"""Runs what people ask for in comments and reviews."""
