"""Everything around the rules: GitHub, git, the store, the words and the ways in."""
