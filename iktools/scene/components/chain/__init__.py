"""IKLimb and IKChain: one chain, one target."""
