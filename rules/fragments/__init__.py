"""Release fragments: the small files from which a release's notes are made."""
