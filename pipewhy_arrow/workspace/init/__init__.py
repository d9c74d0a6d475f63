"""``pipewhy init``: find what is in a folder, and write a first config."""
