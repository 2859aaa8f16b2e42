"""How `split` decides: recordings, groups, blocks of time and balance."""
