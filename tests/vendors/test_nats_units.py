import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from integrations.vendors.nats import units
from integrations.vendors.nats.pages import page, window

DAY = 86_400


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("0s", 0),
        ("5m", 300),
        ("5ms", 0.005),
        ("1m0.5s", 60.5),
        ("183\N{MICRO SIGN}s", 0.000183),
        ("2d0h0m1s", 2 * DAY + 1),
        ("1y2d3h4m5s", 367 * DAY + 11_045),
        ("-3s", -3),
        (30_000_000_000, 30),
    ],
)
def test_durations_become_seconds(written, expected):
    assert units.seconds(written) == expected
    assert type(units.seconds(written)) is type(expected)


@pytest.mark.parametrize("written", ["", "5", "s", "1w", "1s later", "9" * 400 + "s", None, True])
def test_what_is_not_a_duration_is_unknown(written):
    assert units.seconds(written) is None


@given(st.integers(0, 290 * 365 * DAY))
def test_any_uptime_is_read_exactly(total):
    days, rest = divmod(total, DAY)
    written = f"{days // 365}y{days % 365}d{rest // 3600}h{rest // 60 % 60}m{rest % 60}s"
    assert units.seconds(written) == units.seconds(total * 10**9) == total


@given(st.text("0123456789.-ydhmsun") | st.text() | st.integers())
def test_any_input_gives_a_finite_number_or_nothing(written):
    value = units.seconds(written)
    assert value is None or abs(value) < float("inf")


@given(st.integers(0, 290 * 365 * DAY))
def test_a_shown_duration_is_at_most_a_little_short(total):
    assert total * 0.95 <= units.seconds(units.duration_text(total).replace(" ", "")) <= total


@given(st.integers(0, 2**64))
def test_a_shown_size_is_close_and_in_the_largest_unit(size):
    number, unit = units.size_text(size).split()
    scale = 1024 ** ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].index(unit)
    assert float(number) < 1024
    assert float(number) * scale == pytest.approx(size, rel=0.05)


def test_every_way_of_writing_no_limit():
    assert [units.limit(value) for value in (0, -1, 2**64 - 1, 512)] == [None, None, None, 512]


@given(st.lists(st.integers(0, 30_000), max_size=30), st.integers(1, 200))
def test_following_next_offset_gives_every_row_once_within_the_size_limit(lengths, limit):
    rows = [{"id": number, "text": "x" * length} for number, length in enumerate(lengths)]
    seen, offset = [], 0
    while offset is not None:
        result = window("rows", rows, limit, offset)
        assert len(json.dumps(result)) < 50_000
        assert result["returned"] == len(result["rows"]) <= limit
        seen += result["rows"]
        assert result["truncated"] == (len(seen) < result["total"])
        offset = result.get("next_offset")
    assert seen == rows


def test_an_empty_page_never_points_back_at_itself():
    assert "next_offset" not in page("rows", [], total=3)
