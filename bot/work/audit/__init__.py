"""Keeps each project's audits current, and records a lock for each landing."""
