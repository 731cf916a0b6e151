from datetime import date

from integrations.services.team import agents, grants, history
from integrations.web.display.events import Line, lines


def test_details_of_any_shape_are_readable():
    details = {
        "policies": {"create_issue": {"before": None, "after": "allow"}},
        "is_paused": False,
        "changed_fields": ["base_url", {"a": 0}],
        "nothing": {},
    }
    assert lines(details) == [
        Line("Changed fields", "base_url, a: 0"),
        Line("Is paused", "no"),
        Line("Nothing", "none"),
        Line("Policies / create_issue", "allow", before="none"),
    ]
    assert lines({"before": "viewer", "after": "admin"}) == [Line("Change", "admin", "viewer")]


def test_changes_are_shown_as_text_filtered_and_paged(root, access, member):
    for n in range(30):
        details = {"note": "<i>\0", "on": date(2030, 1, 2)}
        history.record(access.caller, access.data_set, "thing.made", f"<b>{n}.", **details)
    assert "calls/changes/" in root.get("calls/").text

    html = member("viewer").get("calls/changes/?kind=thing&actor=root").text
    assert "1 to 25 of 30" in html and "Thing made" in html and "2030-01-02" in html
    assert "&lt;b&gt;29." in html and "<b>" not in html and "<i>" not in html
    assert root.get("calls/changes/?q=<B>7.").text.count("Thing made") == 1
    assert "Nothing matches" in root.get("calls/changes/?q=thimble").text
    assert "not one of the choices" in root.get("calls/changes/?actor=%00&kind=%00&q=%00").text


def test_a_policy_changed_on_the_page_is_recorded(root, access, source):
    grant = agents.create(access, "Assistant", grant_all=True)[0].grants.get()
    grants.amend(access, grant, {"search_records": "deny"}, {})
    grants.amend(access, grant, {"search_records": ""}, {})

    changed = history.of_data_set(access).filter(action="grant.changed").order_by("pk")
    assert [lines(event.details) for event in changed] == [
        [Line("Policies / search_records", "deny", before="none")],
        [Line("Policies / search_records", "none", before="deny")],
    ]


def test_the_installations_events_are_for_superusers(root, member):
    admin = member("admin")
    admin.post("/account/keys/", {"name": "Laptop"})
    root.post("agents/", {"name": "Assistant", "access": "all"})

    html = root.get("/history/").text
    assert "Laptop" in html and "Assistant" not in html
    assert "Laptop" not in admin.get("calls/changes/").text
    assert admin.get("/history/").status_code == 403
