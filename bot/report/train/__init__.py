"""Everything that the train says."""
