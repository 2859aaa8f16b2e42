"""The parts of `check`: each module looks for one family of faults, and `page` shows them."""
