"""Mirrors and git plumbing. Nothing here checks out or runs a repository."""
