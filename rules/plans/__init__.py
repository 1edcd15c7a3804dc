"""Plans: the fenced `merge-train` block of an issue."""
