"""The words of an audit, for GitHub, the terminal and the web."""
