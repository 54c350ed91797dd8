"""Reports as text: tables, JSON and the formats of CI systems."""
