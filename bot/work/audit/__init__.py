"""Keeps each project's audits current, and runs the commands that are about them."""
