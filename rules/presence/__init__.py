"""Decides from content whether a change is on a branch now, and gives the evidence."""
