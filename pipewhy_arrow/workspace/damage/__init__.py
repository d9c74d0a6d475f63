"""The checks behind ``pipewhy verify``, and the words for what they find."""
