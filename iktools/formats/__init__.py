"""Bytes to rigs, and back."""
