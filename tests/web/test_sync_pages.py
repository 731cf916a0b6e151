"""Schedules, kinds of run, cancelling, restoring, previews and the manual."""

from integrations.models import Connection, DataSet, Record, Run
from integrations.sdk import IntegrationError, Skipped
from integrations.sdk import Record as Item
from integrations.services.sync import schedules
from integrations.services.sync.engine import work_through_queue


def live():
    return Record.objects.filter(deleted_at=None).count()


def test_a_schedule_is_saved_and_shown(root, source):
    path = f"connections/{source.pk}/schedule/"
    assert "Every hour" in root.get("connections/").text
    assert 'name="schedule" value="1h"' in root.get(path).text
    form = {"schedule": "1h", "time_zone": "UTC", "full_every_hours": 24}

    assert "cron expression such as &quot;" in root.post(path, form | {"schedule": "often"}).text
    assert "by its name" in root.post(path, form | {"time_zone": "Mars"}).text
    typed = {"schedule": "0 6 * * *", "time_zone": "asia/tokyo", "full_every_hours": 48}
    card = root.post(path, typed, follow=True).text
    assert "<code>0 6 * * *</code> in Asia/Tokyo" in card
    assert "06:00 JST" in card and "full sync after 48 hours" in card

    card = root.post(path, form | {"schedule": ""}, follow=True).text
    assert "Only when asked" in card and "Next run" not in card


def test_the_card_learns_of_a_back_off_when_the_run_ends(root, source, scripted):
    def fail(self):
        raise IntegrationError("timeout", "Too slow.")

    scripted.listing = fail
    poll = f"runs/{source.runs.get().pk}/progress/"
    assert f"{poll}?card" in root.get("connections/").text
    work_through_queue()

    for page in ("connections/", f"{poll}?card"):
        assert "1 failure. Next try" in root.get(page).text
    assert "next-run" not in root.get(poll).text


def test_a_dry_run_is_labelled_and_changes_nothing(root, source, scripted):
    scripted.listing = [Item("a"), Item("b"), Item("c")]
    work_through_queue()
    scripted.listing = [Item("a"), Item("b"), Item("d"), Skipped("e", "It is <locked>.")]

    page = root.post(f"connections/{source.pk}/dry-run/")["Location"]
    work_through_queue()

    assert "Would be: 1 added, 0 changed, 1 deleted" in root.get("runs/").text
    html = root.get(page).text
    assert "Dry run" in html and "It is &lt;locked&gt;." in html and "Restore" not in html
    assert sorted(Record.objects.values_list("external_id", flat=True)) == ["a", "b", "c"]


def test_a_scheduled_run_is_labelled(root, source):
    work_through_queue()
    assert "Scheduled" not in root.get("runs/").text
    Connection.objects.update(next_run_at=source.created_at)
    schedules.queue_due()
    assert "Scheduled" in root.get("runs/").text


def test_a_run_is_cancelled_once(root, source):
    cancel = f"runs/{source.runs.get().pk}/cancel/"
    assert cancel in root.get("connections/").text

    html = root.post(cancel, follow=True).text

    assert Run.objects.get().status == "cancelled" and cancel not in html
    assert "already ended" in root.post(cancel, follow=True).text


def test_a_run_s_deletions_are_restored(root, member, source, scripted):
    scripted.listing = [Item("a"), Item("b"), Item("c")]
    work_through_queue()
    scripted.listing = scripted.listing[:2]
    root.post(f"connections/{source.pk}/sync/")
    work_through_queue()
    page = f"runs/{Run.objects.get(deleted=1).pk}/"
    assert f"{page}restore/" in root.get(page).text
    assert f"{page}restore/" not in member("viewer").get(page).text

    html = root.post(f"{page}restore/", follow=True).text

    assert "1 record is restored." in html and f"{page}restore/" not in html
    assert live() == 3


def test_the_form_previews_without_saving(root, scripted):
    scripted.listing = [Item("a", "<script>", "Body")]
    assert 'value="preview"' in root.get("connections/add/scripted/").text

    html = root.htmx("connections/add/scripted/", {"intent": "preview"}).text

    assert "&lt;script&gt;" in html and "Body" in html
    assert not Connection.objects.exists()


def test_an_empty_data_set_offers_the_manual(access, member):
    admin = member("admin")
    assert "Try it on the manual" in admin.get("connections/").text

    html = admin.post("connections/try-manual/", follow=True).text
    work_through_queue()

    assert "Tidegate manual" in html and "Try it on the manual" not in html
    assert Record.objects.filter(external_id="integrations/json-api.md").exists()


def test_an_empty_installation_offers_the_manual(root):
    in_a_new_data_set = 'action="/try-manual/"'
    assert in_a_new_data_set not in root.get("/").text
    DataSet.objects.all().delete()
    assert in_a_new_data_set in root.get("/").text

    assert root.post("/try-manual/")["Location"] == "/data-sets/manual/connections/"
    work_through_queue()

    assert Run.objects.get().status == "succeeded" and live() > 0
