"""A solved frame as lines, triangles and words. Points are (3, ...), in the world."""
