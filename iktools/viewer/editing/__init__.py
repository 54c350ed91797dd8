"""The scene being viewed. Every edit is an edit of its JSON, so `state` can repeat it."""
