"""``pipewhy why`` and ``check``: compare snapshots, and hand the evidence to the analysis."""
