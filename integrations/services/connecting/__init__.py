"""Connections: their settings, tests and tokens."""
