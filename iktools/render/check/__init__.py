"""A check's report in each of its formats: one module a format."""
