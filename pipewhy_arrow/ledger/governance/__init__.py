"""Declarations about artifacts, and the erasure of what may not be kept."""
