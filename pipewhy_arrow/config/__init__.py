"""Read ``pipewhy.toml``, and turn it into the settings of each source and dataset.

Commands, ``scan``, ``history`` and ``bundles`` call it.

- ``sections``: ``Config``, with every key and its default.
- ``file``: find and parse the file. ``check``: check each key. ``values``: durations and ``partition_by``.
- ``dataset_settings``: the settings that apply to one dataset.
- ``sources``: open the sources that it names. ``dbt_source``: one that follows a dbt project.
- ``variables``: ``${VARS}``, and hiding their values.
- ``outputs``: refuse an output that would overwrite a source, the config or the store.
"""
