"""What each component did, and the real reason for every miss."""
