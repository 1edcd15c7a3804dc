"""The `train` lane and its commands. `rules.train` decides; this package looks and acts."""
