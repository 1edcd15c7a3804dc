"""Loads a project's current state, for any lane to decide on."""
