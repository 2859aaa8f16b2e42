"""The parts of `label`: finding hands, following them along clips, and giving them classes."""
