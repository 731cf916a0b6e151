import pytest

from integrations.models import Finding
from integrations.sdk import Condition, IntegrationError
from integrations.services.connecting import connections
from integrations.services.sync import runs
from integrations.services.sync.engine import work_through_queue
from tests.monitors import scripted_monitor


@pytest.fixture
def look(access, register):
    """Runs a monitor that sees the given things."""
    register(monitor := scripted_monitor())
    connection = connections.create(access, "watched", {"url": "http://127.0.0.1:1"}, name="NAS")

    def run(*observations):
        monitor.sees = {"all": observations}
        runs.request(access, connection)
        work_through_queue()

    return run


def test_an_empty_page_says_what_to_do(root):
    assert "Connect an infrastructure monitor" in root.get("findings/").text


def test_the_worst_comes_first_and_filters_narrow(root, look):
    kept = [Condition("a", "1", "Lukewarm"), Condition("a", "2", "Burning", severity="critical")]
    look(*kept, Condition("a", "3", "Bygone"))
    look(*kept)

    def shown(query=""):
        return [finding.summary for finding in root.get(f"findings/{query}").context["page"]]

    assert shown() == shown("?status=nonsense") == ["Burning", "Lukewarm"]
    assert shown("?status=all") == ["Burning", "Lukewarm", "Bygone"]
    assert shown("?status=resolved") == ["Bygone"]
    assert shown("?q=luke") == shown("?severity=warning") == ["Lukewarm"]


def test_acknowledging_and_outside_text(root, look):
    look(Condition("a", "<b>", "<script>x</script>", evidence={"log": "<img src=x>"}))
    path = f"findings/{Finding.objects.get().pk}/"

    html = root.post(f"{path}acknowledge/", follow=True).text

    assert "by root" in html
    assert "&lt;img src=x&gt;" in html
    assert "<script>x" not in html + root.get("findings/").text
    look()
    assert "nothing to acknowledge" in root.post(f"{path}acknowledge/", follow=True).text


def test_a_monitor_that_could_not_look_is_not_an_all_clear(root, look):
    look(IntegrationError("transport", "No answer."))
    assert "NAS may be out of date.</strong> No answer." in root.get("findings/").text

    look()
    assert "out of date" not in root.get("findings/").text
