"""Vectors, quaternions and transforms, as free functions that broadcast.

Components come first and frames last: a vector is (3, ...), a quaternion (4, ...) in x, y, z, w
order, and an affine transform (3, 4, ...). Angles are in radians.
"""
