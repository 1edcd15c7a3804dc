"""Twins: the same change in two channels. Verifies them, finds them, and plans their ports."""
