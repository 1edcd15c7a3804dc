"""Tags a channel's tips, and publishes a GitHub release in each repository."""
