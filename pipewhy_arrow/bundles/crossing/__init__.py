"""``why --against``: follow a changed source into the bundle of the team whose output it is.

``why`` calls it, and ``diff_against`` and ``gather`` use parts of it.

- ``against``: ``OtherTeams``, which opens the bundles and continues our findings into them.
- ``team_answer``: one team's findings, with the digests by which datasets are matched.
- ``search``: the route from a source to another team's entry points. ``stops``: why a route ends early.
- ``findings``: our findings with that route added, and ``uncrossed`` to take it out again.
"""
