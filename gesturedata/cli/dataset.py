"""Commands that shape the dataset."""
