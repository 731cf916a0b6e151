from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.services.team.typed_times import moment, span

NOW = datetime(2030, 1, 10, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "typed",
    [
        *("2030-03-31", " 2030/3/31 ", "31.03.2030", "31/3/2030", "03/31/2030", "31-Mar-2030"),
        *("31 MARCH 2030", "March 31, 2030", "31st of March 2030", "Mar. 31st, 2030"),
    ],
)
def test_a_day_lasts_to_its_end(typed):
    assert moment(typed, NOW) == datetime(2030, 3, 31, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2030-03-31T10:00:00+02:00", "2030-03-31 08:00"),
        ("2030-03-31t10:00:00.000z", "2030-03-31 10:00"),
        ("2030-03-31 9:30 UTC", "2030-03-31 09:30"),
        ("31 Mar 2030, 14:05 UTC", "2030-03-31 14:05"),
        ("1 August 2030 at 0:00", "2030-08-01 00:00"),
        ("2 Sept 2030", "2030-09-02 23:59:59"),
        ("04.03.2030", "2030-03-04 23:59:59"),
        ("Tomorrow", "2030-01-11 23:59:59"),
        ("90d", "2030-04-10 12:00"),
        ("in 2  Weeks", "2030-01-24 12:00"),
        ("an hour", "2030-01-10 13:00"),
        ("1.5 hrs", "2030-01-10 13:30"),
        ("30s", "2030-01-10 12:00:30"),
    ],
)
def test_times_and_spans(typed, meant):
    assert moment(typed, NOW) == datetime.fromisoformat(meant).replace(tzinfo=UTC)


def test_a_date_with_two_readings_names_both():
    with pytest.raises(ValueError, match="2030-03-04 or 2030-04-03"):
        moment("03/04/2030", NOW)


@pytest.mark.parametrize("typed", ["30", "6m", "2030-02-30", "31 March", "-1d"])
def test_nothing_is_guessed(typed):
    with pytest.raises(ValueError, match="Give a date"):
        moment(typed, NOW)


@pytest.mark.parametrize("clock", ["25:00", "2pm", "2:00 PM", "14:00 CET"])
def test_a_time_that_cannot_be_read_is_named_as_the_cause(clock):
    with pytest.raises(ValueError, match="24-hour time in UTC"):
        moment(f"2030-03-31 {clock}", NOW)


@given(
    st.dates(date(2000, 1, 1)), st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y"])
)
def test_any_written_date_is_read_back(day, pattern):
    assert moment(day.strftime(pattern), NOW).date() == day


@given(st.text() | st.from_regex(r"[0-9]{1,8} ?(y|d|:99|-01-01T0)", fullmatch=True))
def test_any_text_gives_a_value_or_advice(typed):
    with suppress(ValueError):
        assert moment(typed, NOW).tzinfo
    with suppress(ValueError):
        assert span(typed) >= timedelta()
