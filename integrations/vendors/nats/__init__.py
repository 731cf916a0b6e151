"""NATS, read-only, through a server's HTTP monitoring port."""

from .integration import Nats

__all__ = ["Nats"]
