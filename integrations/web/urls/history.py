"""Who changed what."""

from django.urls import URLPattern

top: list[URLPattern] = []

inside: list[URLPattern] = []
