"""``pipewhy.toml``: its keys, how it is read, and the settings that follow from it."""
