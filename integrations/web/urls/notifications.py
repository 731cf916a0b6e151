"""Where a data set's notifications go."""

from django.urls import URLPattern

inside: list[URLPattern] = []
