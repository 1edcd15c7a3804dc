"""The train's comments, replies and commit messages."""
