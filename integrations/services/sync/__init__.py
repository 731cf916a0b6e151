"""Carrying out a run, in a worker."""
