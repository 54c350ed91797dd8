"""BVH, the text format of motion capture."""
