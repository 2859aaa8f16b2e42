"""The steps from source files to a dataset version."""
