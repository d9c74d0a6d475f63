"""``pipewhy diff``, for each kind of evidence that the two sides may have kept."""
