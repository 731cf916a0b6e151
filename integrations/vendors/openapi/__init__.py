"""Tools from any API that has a Swagger 2.0 or OpenAPI 3 document."""

from .integration import OpenApi

__all__ = ["OpenApi"]
