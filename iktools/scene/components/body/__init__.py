"""IKRig: the whole body."""
