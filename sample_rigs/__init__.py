"""Our own sample rigs and scenes. `python -m sample_rigs.make` builds the model files."""
