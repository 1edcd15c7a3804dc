"""The `train` lane and its commands. `rules.train` decides, and this package reads and acts."""
