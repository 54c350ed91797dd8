"""Edits: functions from a motion to a motion. None knows a file format or a scene."""
