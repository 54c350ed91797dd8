"""The skin in motion, for clips and solves alike: twisted joints, and arms inside the body."""
