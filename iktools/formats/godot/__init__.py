"""Godot 4's text files: their syntax, the tree of nodes that a scene makes, and imported models."""
