"""The text about release fragments: their problems and drafts."""
