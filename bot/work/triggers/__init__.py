"""What makes the bot act for someone: a command in a comment, or any other request of theirs."""
