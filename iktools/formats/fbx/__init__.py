"""FBX: read through ufbx, and written by patching a copy of the original."""
