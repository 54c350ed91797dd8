"""The skin in motion, for clips and solves alike: joints that are wrung, and arms in the body."""
