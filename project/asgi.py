from typing import Any

from a2wsgi import WSGIMiddleware

from . import wsgi

# Importable only now that Django is set up.
from integrations.api.front import Front  # isort: skip
from integrations.mcp import endpoint  # isort: skip

_django: Any = wsgi.application

# Django runs on a pool of threads, which keep their database connections between requests.
application = Front(WSGIMiddleware(_django, workers=16), {endpoint.PREFIX: endpoint.Endpoint()})
