"""Full-text search: an index that follows the change feed, and ranked queries on it."""
