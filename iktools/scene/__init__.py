"""Entities and their components, and the one path by which they are evaluated."""
