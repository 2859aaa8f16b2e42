"""Self-contained HTML pages: one file, no script, no request, and users' text stays text.

A page is a file in `templates/` that extends `base.html`. `parts.html` has the pictures, bars and
notes that pages share, and `charts.html` the SVG charts. `live.html` is the exception: it is
served, and has a script.
"""

from gesturedata.pages.rendering import Picture, render, write_page

__all__ = ["Picture", "render", "write_page"]
