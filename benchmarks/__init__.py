"""iktools and its peers, measured in one run on the same work. See docs/performance.md."""
