"""The interactive view.

A `Session` holds the scene and edits it, `components` says what each kind of component shows and
offers, and `page` puts that in a browser. Only `page` imports viser.
"""
