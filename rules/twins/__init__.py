"""Twins, the same change in two channels: finds them, verifies them, and plans those to open."""
