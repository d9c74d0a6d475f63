"""The use cases that take a result beyond one terminal."""
