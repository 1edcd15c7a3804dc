"""Plans: adopting one, running it, and keeping its issue up to date."""
