"""IKLookAt and IKAim: a line of sight that is fixed to a bone."""
