"""Annotation formats, one per file, read into and written from records."""
