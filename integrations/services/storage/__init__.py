"""Keeping stored data safe: encryption, its keys and backups."""
