"""How far the lineage can be trusted: its rules, its coverage and who vouches for it."""
