"""The identities of observed changes, their episodes, and the incidents that people work on. No I/O.

``why``, ``incidents``, ``history`` and ``bundles`` call it.

- ``registry``: stable IDs for episodes. ``identities`` and ``keys`` say what makes a change the same one,
  ``allocation`` assigns episodes, and ``dictionary`` numbers the keys.
- ``saved``: save and load a registry. ``paged``: add to a stored one without loading it all.
- ``log``: incidents, as the sum of their events. ``recording`` adds what ``why`` found, and
  ``lifecycle`` what people do.
"""
