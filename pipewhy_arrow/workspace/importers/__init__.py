"""``pipewhy lineage import``: one importer for each format."""
