"""``Workspace``, and one thin module for each command.

The command line and users' programs call it. Commands never import each other: what two of them share
lives in a package below.

``workspace`` has the class, with a method for each command. Every other module is the command of its
name; ``init`` and ``lineage`` are folders.
"""
