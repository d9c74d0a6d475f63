"""Which node a name denotes, and which nodes are one."""
