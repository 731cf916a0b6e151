"""OpenMediaVault, read-only, through the endpoint that its web interface uses."""

from .integration import OpenMediaVault

__all__ = ["OpenMediaVault"]
