- id: iktools-check
  name: iktools check
  description: Check rigs, their clips and IK scenes.
  entry: iktools check
  language: python
  # A changed rig can break a scene that has not changed, so the folders in `args` are checked whole.
  args: [.]
  pass_filenames: false
  # pre-commit matches no pattern against a deleted file. Unchanged files come from the cache.
  always_run: true
