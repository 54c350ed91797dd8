"""The interactive view.

`editing` holds the scene and changes it, `drawing` turns a solved frame into lines and triangles,
and `page` shows those in a browser. Only `page` imports viser.
"""
