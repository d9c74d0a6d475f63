"""``pipewhy scan``: read the lineage and the data, and commit a snapshot."""
