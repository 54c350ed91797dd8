"""Why inverse kinematics looks wrong, in numbers."""

__version__ = "0.1.0"
