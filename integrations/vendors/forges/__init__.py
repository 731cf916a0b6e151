"""Gitea, Forgejo and GitHub, whose APIs are nearly the same, as issue trackers and as sources."""

from .gitea import GiteaSource, GiteaTracker
from .github import GitHubSource, GitHubTracker

__all__ = ["GitHubSource", "GitHubTracker", "GiteaSource", "GiteaTracker"]
