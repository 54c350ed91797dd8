"""From a solved scene to a clip in a file: timing, foot pinning, root motion and the round trip."""
