"""What the config, SQL and events agree on about credentials.

Each finds them in its own syntax, and errs to its own side: masking too much of SQL would hide an edit.
"""

from typing import Final

HIDDEN: Final = "***"

SECRET_NAME: Final = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret|token|signature|(?<![a-z])sig"
    r"|(?:access|account|api|private|secret|encryption|master|sas|fernet|signing)[_. -]?key)"
)
"""How the name of a credential ends, in any case."""
