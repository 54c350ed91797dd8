"""Inverse kinematics: the solvers, which know only arrays, and applying one to a character."""
