"""A monitor whose checks each test decides, and reading what monitors leave behind."""

from integrations.sdk import InfrastructureMonitor, MonitorSettings


def scripted_monitor():
    class Watched(InfrastructureMonitor):
        TYPE = "watched"
        NAME = "Watched"
        CONFIGURATION_ARGS = MonitorSettings
        # By category: observations. An exception among them is raised, and a function is called.
        sees = {}

        def checks(self):
            return [(name, lambda name=name: self._observe(name)) for name in self.sees]

        def _observe(self, category):
            for item in self.sees[category]:
                if isinstance(item, Exception):
                    raise item
                if callable(item):
                    item()
                else:
                    yield item

    return Watched


def findings(client, **query):
    """By kind and target."""
    reply = client.get("findings/", params=query).raise_for_status()
    found = reply.json()["results"]
    by_name = {(each["kind"], each["target"]): each for each in found}
    assert len(by_name) == len(found)
    return by_name


def statuses(client, **query):
    return {name: each["status"] for name, each in findings(client, **query).items()}
