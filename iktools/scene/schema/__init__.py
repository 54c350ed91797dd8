"""The scene file's format, as pydantic models. Only reading a scene file imports this."""
