"""The GitHub REST client."""
