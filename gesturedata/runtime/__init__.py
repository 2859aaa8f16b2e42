"""Running a detector on pictures and files. Nothing here imports torch."""
