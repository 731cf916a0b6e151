"""Who changed what."""

from django.urls import URLPattern, path

from ..views import history

top: list[URLPattern] = [path("history/", history.of_installation, name="installation-history")]

# Under the address of the audit log, whose tab it shares.
inside: list[URLPattern] = [path("calls/changes/", history.of_data_set, name="history")]
