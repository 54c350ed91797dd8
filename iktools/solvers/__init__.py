"""Inverse kinematics on arrays. A solver knows no bone names, files or weights."""
