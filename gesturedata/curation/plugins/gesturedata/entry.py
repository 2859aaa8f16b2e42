from gesturedata.curation.server.operators import register

__all__ = ["register"]
