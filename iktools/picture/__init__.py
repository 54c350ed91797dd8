"""Pictures of poses: the skinned mesh with its skeleton, drawn with no display or GPU."""
