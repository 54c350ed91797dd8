"""glTF 2.0 and VRM, read as plain JSON plus bytes."""
