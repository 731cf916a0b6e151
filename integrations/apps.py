from django.apps import AppConfig


class IntegrationsConfig(AppConfig):
    name = "integrations"

    def ready(self) -> None:
        from . import checks  # noqa: F401
        from .services import revision

        revision.watch_models()
