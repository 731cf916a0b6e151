from django.apps import AppConfig
from django.conf import settings


class IntegrationsConfig(AppConfig):
    name = "integrations"

    def ready(self) -> None:
        from . import checks  # noqa: F401
        from .sdk import file_roots
        from .services import revision

        file_roots.configure(
            settings.FILE_ROOTS, settings.MANUAL_DIR, settings.DATA_DIR, settings.SECRETS_DIR
        )
        revision.watch_models()
