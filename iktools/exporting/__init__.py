"""What an engine needs to set up a rig's IK, and the files that set it up there."""
