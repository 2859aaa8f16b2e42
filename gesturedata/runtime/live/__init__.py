"""From a camera's frames to gesture events, and from those to commands and a preview page."""
