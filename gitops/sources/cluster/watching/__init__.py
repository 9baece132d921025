"""Keeps a copy of a live cluster's objects current, for the reconciler."""
