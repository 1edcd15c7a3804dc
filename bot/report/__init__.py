"""Every sentence that people read, on GitHub, in a terminal or on the web."""
