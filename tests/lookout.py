"""A monitor that has no address, and sees nothing."""

from integrations.sdk import InfrastructureMonitor


class Lookout(InfrastructureMonitor):
    TYPE = "lookout"
    NAME = "Lookout"
    CONFIGURATION_ARGS = None

    def checks(self):
        return []
