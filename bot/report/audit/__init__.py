"""Renders an audit for GitHub, the terminal and the web."""
