"""Video decoding, image reading and writing, and picture comparison."""
