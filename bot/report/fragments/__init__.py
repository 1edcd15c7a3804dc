"""Words for release fragments."""
