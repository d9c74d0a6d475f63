"""Bundles and archives on disk: a folder of tables, and a manifest with their digests."""
