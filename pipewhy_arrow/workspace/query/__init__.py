"""``pipewhy sql``, and the views under it."""
