"""Watching over an installation: health, metrics and notifications."""
