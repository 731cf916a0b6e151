"""Calling tools: the gate, and all that leads to it or follows from it."""
