"""Keeps the copies of GitHub true. A webhook says where to look; the sweep looks at all."""
