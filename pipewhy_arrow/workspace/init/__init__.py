"""``pipewhy init``: find what is in a folder, and write a first config.

``Workspace.init`` calls ``init``. That asks ``search`` for dbt projects and, through ``folders``, for
databases, data files and ``events``. ``config_text`` turns what they found into ``pipewhy.toml``.
"""
