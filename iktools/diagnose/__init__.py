"""What is wrong with a rig, a clip or a solve, and why."""
