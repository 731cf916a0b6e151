"""A form for any list of fields. It turns inputs into JSON data, and leaves judging to services."""

from .form import SchemaForm

__all__ = ["SchemaForm"]
