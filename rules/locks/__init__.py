"""Locks: the base, the pinned heads and the patches from which a source tree was composed."""
