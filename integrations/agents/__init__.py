"""Agents that run in this process. Importing this sets Django up, if nothing else has."""

from .startup import set_up_django

set_up_django()

from ..sdk import IntegrationError  # noqa: E402
from .builder import AgentBuilder  # noqa: E402
from .config import AgentConfig  # noqa: E402
from .errors import ApprovalPending, CallFailed  # noqa: E402
from .own_tools import AgentTool, Injector  # noqa: E402
from .resolver import IntegrationPluginResolver, Resolver  # noqa: E402

__all__ = [
    "AgentBuilder",
    "AgentConfig",
    "AgentTool",
    "ApprovalPending",
    "CallFailed",
    "Injector",
    "IntegrationError",
    "IntegrationPluginResolver",
    "Resolver",
]
