"""Feet on real ground: rays, grounding, contacts, locking and gait."""
