"""Bringing content in: schedules, runs, and the records and findings that they leave."""
