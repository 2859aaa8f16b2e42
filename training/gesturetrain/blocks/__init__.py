"""The designs' building blocks, one to a file."""
