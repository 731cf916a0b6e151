import re
import sys
from abc import abstractmethod

import pytest
from django.core.management import call_command
from django.core.management.base import SystemCheckError

from integrations.sdk import BaseIntegration, DocumentManager, DocumentSource, tool, undoes
from tests.plugins import Lookup, Remote, scripted_source


def integration(base=BaseIntegration, **members):
    return type("Faulty", (base,), {"TYPE": "faulty", "NAME": "Faulty", **members})


class SameTypeId(BaseIntegration):
    INTEGRATION_TYPE_NAME = "lookup"


@pytest.mark.parametrize(
    ("cls", "cause"),
    [
        (integration(TYPE="remote"), "TYPE 'remote' is already taken by tests.plugins.Remote"),
        (integration(SameTypeId), "type id 'lookup' is already taken by tests.plugins.Lookup"),
        (integration(TYPE=None), "TYPE must be"),
        (integration(NAME=None), "NAME must be set"),
        (integration(SETUP_STEPS="A forgotten comma."), "SETUP_STEPS must be a list"),
        (integration(ICON="logo.svg"), "icon is not the text of an SVG"),
        (integration(ICON="<svg/>"), "icon must start with <svg xmlns="),
        (integration(ICON="x" * 50_001), "icon is over 50,000 bytes"),
        (integration(Lookup), "does not implement read, write"),
        (integration(CONFIGURATION_ARGS=dict), "subclass of RequiredFieldsModel"),
        (integration(INTEGRATION_MANAGER=dict), "subclass of BaseIntegrationManager"),
        (integration(__init__=lambda self, url: None), "__init__ must take no arguments"),
        (integration(Remote, read=lambda self, other: None), "the tool 'read' cannot be used"),
        (integration(Remote, back=undoes("write")(lambda self: None)), "self and the token"),
        (integration(find=tool(writes=False)(lambda query: None)), "the first must be self"),
        (integration(Remote, back=undoes("read")(lambda self: None)), "not a tool that writes"),
    ],
)
def test_a_bad_declaration_fails_the_check_by_name(register, cls, cause):
    register(Remote, cls)

    with pytest.raises(SystemCheckError, match=f"Faulty: .*{cause}"):
        call_command("check", "--tag", "integrations")


def test_a_plugin_that_cannot_be_imported_leaves_the_others(register):
    found = register("not_installed.Thing", Remote)

    call_command("check", "--tag", "integrations")
    assert "No module named" in found.unavailable["not_installed.Thing"]
    assert {"remote", "mediawiki_source"} <= found.integrations.keys()


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("class Pager:\n    size = unknown", r"'unknown' is not defined \(\w+/slip.py, line 3\)"),
        ("@sdk.undoes\ndef back(): ...", r"name the tool that it undoes.*slip.py, line 2\)"),
        ("@sdk.tool()\ndef find(): ...", r"'writes'.*slip.py, line 2\)"),
        ("class Pager(sdk.BaseIntegration): ...", "no integration with a TYPE"),
    ],
)
def test_a_slip_in_a_plugin_is_named_with_its_line(register, tmp_path, monkeypatch, body, said):
    (tmp_path / "slip.py").write_text(f"from integrations import sdk\n{body}")
    monkeypatch.syspath_prepend(tmp_path)

    assert re.search(said, register("slip").unavailable["slip"])
    sys.modules.pop("slip", None)


def test_entry_points_register(register, tmp_path, monkeypatch):
    (metadata := tmp_path / "shop-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: shop\nVersion: 1")
    (metadata / "entry_points.txt").write_text("[tidegate.integrations]\nshop = shop_plugin")
    monkeypatch.syspath_prepend(tmp_path)

    assert register().integrations["shop_source"].manager.__name__ == "RecordingProductManager"


def test_a_manager_is_registered_by_its_own_setting(register, settings):
    assert "exactly one subclass of ProductManager" in register("shop_plugin.ShopSource").faults[0]

    settings.CATALOG_INTEGRATION_MANAGERS = ["shop_plugin.RecordingProductManager"]
    assert register().faults == []


def test_a_subtype_keeps_its_manager_to_itself_and_resolves_as_both(register):
    class ManualManager(DocumentManager):
        pass

    class ManualSource(DocumentSource):
        INTEGRATION_MANAGER = ManualManager

    found = register(ManualManager, integration(ManualSource, fetch=list), scripted_source())

    assert list(found.integrations["faulty"].types) == ["manual-source", "document-source"]
    assert found.integrations["faulty"].manager is ManualManager
    assert found.integrations["scripted"].manager is DocumentManager


def test_a_direct_subclass_is_its_own_type_and_a_label_does_not_change_a_type(register):
    relabelled = integration(Remote, TYPE="other", INTEGRATION_TYPE_NAME="Elsewhere")
    found = register(integration(), relabelled).integrations

    assert (found["faulty"].type_id, found["faulty"].type_name) == ("faulty", "Basic integration")
    assert (found["other"].type_id, found["other"].type_name) == ("lookup", "Elsewhere")


def test_only_the_types_own_public_abstract_methods_become_tools(register):
    class Paging(BaseIntegration):
        @abstractmethod
        def page(self, json: str, schema: int = 1): ...

        @abstractmethod
        def verify(self): ...

        @abstractmethod
        def _inner(self): ...

        def helper(self): ...

    def page(self, json, schema=1): ...

    members = {"page": page, "verify": page, "_inner": page, "public": page}
    extra = tool(writes=False)(lambda self: None)
    tools = register(integration(Paging, extra=extra, **members)).integrations["faulty"].tools

    assert {name: spec.options.writes for name, spec in tools.items()} == {
        "page": True,
        "extra": False,
    }
    assert tools["page"].validate({"json": "x"}) == {"json": "x", "schema": 1}


def test_a_shipped_tool_must_describe_itself_and_its_arguments(register):
    bare = tool(writes=False)(lambda self, team: None)
    register(integration(on_call=bare))
    call_command("check", "--tag", "integrations")

    register(integration(TYPE="shipped", __module__="integrations.vendors.new", on_call=bare))
    with pytest.raises(SystemCheckError, match=r"(?s)argument 'team' has no.*the tool has no"):
        call_command("check", "--tag", "integrations")


def test_annotations_may_name_what_only_type_checkers_import(register):
    class Deferred(BaseIntegration):
        TYPE = "deferred"
        NAME = "Deferred"

        @tool(writes=True)
        def send(self, text: str) -> Receipt:  # noqa: F821
            """Send a text."""

        @undoes("send")
        def recall(self, token: Receipt) -> None: ...  # noqa: F821

    found = register(Deferred)

    assert not found.faults
    assert found.integrations["deferred"].tools["send"].input_schema["required"] == ["text"]
