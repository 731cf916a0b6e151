"""What a query finds, and in which order."""

import itertools
import random

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from integrations.sdk import Record
from integrations.services.connecting import connections
from integrations.services.search import finder, snippets, terms
from integrations.services.sync import runs
from integrations.services.sync.engine import work_through_queue
from tests.plugins import scripted_source

pytestmark = pytest.mark.database

with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
any_text = st.text(st.characters(exclude_categories=()), max_size=60)
any_word = st.text(st.characters(categories=["Lu", "Ll", "Lo", "Nd"]), min_size=1, max_size=80)


@pytest.fixture
def store(space, register):
    """Make these records the source's whole content."""
    register(script := scripted_source())
    source = connections.create(space.access, "scripted", {})

    def sync(*records):
        script.listing = records
        run = runs.request(space.access, source, full=True)
        work_through_queue()
        run.refresh_from_db()
        assert run.status == "succeeded", run.detail

    return sync


@pytest.fixture
def find(space):
    access = space.access

    def ids(query):
        found = finder.search(access, query, limit=50)
        assert not found.is_catching_up
        return [hit.record.external_id for hit in found.hits]

    return ids


def test_titles_rank_above_repetition_and_repetition_above_a_mention(store, find):
    filler = " harbour wall and quay" * 5
    store(
        Record("mention", "Notes", "A lantern, a rope, a net." + filler),
        Record("repeated", "Notes", "Lantern, lantern, lantern." + filler),
        Record("title", "Lantern", "Nothing about it." + filler),
        *(Record(n, "Other", filler) for n in range(10)),
    )

    assert find("lantern") == find("quay lantern") == ["title", "repeated", "mention"]
    assert find("lantern rope") == ["mention"]
    assert find("lantern anchor") == find("lant") == []


SAME = [
    ("Crème brûlée", "CREME brulee"),
    ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
    ("Straße", "STRASSE"),
    ("İstanbul", "istanbul"),
    ("Łódź og Tromsø", "lodz tromso"),
    ("ΟΔΌΣ", "οδος"),
    ("Ёлка", "елка"),
    ("of\N{LATIN SMALL LIGATURE FI}ce \N{FULLWIDTH LATIN CAPITAL LETTER Q}", "office q"),
    ("light\N{SOFT HYPHEN}house", "lighthouse"),
    ("Beacon™ max_retry_count", "beacon retry"),
    ("مَدْرَسَة", "مدرسة"),
    ("שָׁלוֹם", "שלום"),
    ("हिन्दी किताब", "किताब"),
    ("我们在北京大学学习", "北京大学"),
    ("一只猫在睡觉", "猫"),
    ("新しいiPhoneを買った", "iphone 買"),
    ("ﾃﾞｰﾀﾍﾞｰｽの設計", "データ"),
    ("ฉันชอบดื่มน้ำเย็น", "น้ำ"),
    ("서울에서 만나요", "서울"),
    ("x" * 3000, "x" * 3000),
]
DIFFERENT = [
    ("काम", "कम"),
    ("किताब", "क"),
    ("ป่า", "ปา"),
    ("かき", "かぎ"),
    ("東京と京都", "東京都"),
    ("한국", "하"),
]


def test_spellings_of_one_word_find_it_and_mark_it(store, find):
    store(*(Record(n, text=text) for n, (text, _) in enumerate(SAME)))

    for n, (text, query) in enumerate(SAME):
        assert find(query) == [str(n)], query
        if len(text) < snippets.LENGTH:
            assert terms.of_query(" ".join(marked(text, query))) == terms.of_query(query)


def test_marks_and_order_that_make_another_word_are_respected(store, find):
    store(*(Record(n, text=text) for n, (text, _) in enumerate(DIFFERENT)))

    for n, (text, query) in enumerate(DIFFERENT):
        assert (find(text), find(query)) == ([str(n)], []), query


def test_operators_are_only_text(store, find):
    store(Record("both", text="tide AND gate, NOT near"), Record("one", text="tide"))

    for query in ('"tide" AND gate', "tide NOT gate", "tide -gate*", "!tide & (gate:*", "NEAR("):
        assert find(query) == ["both"], query
    for query in ("", "\0", "'\"\\", "🌊", "?!… %s", "\ud800", "a " * 500_000):
        assert find(query) == []


def test_any_text_is_a_query_and_a_word_finds_its_record(store, find):
    @with_fixtures
    @given(before=any_text, word=any_word, after=any_text, query=any_text, in_title=st.booleans())
    @example(before="\0", word="ﷺ", after="\ud800", query="\0'", in_title=False)
    def check(before, word, after, query, in_title):
        store(Record("it", **{"title" if in_title else "text": f"{before} {word} {after}"}))

        assert find(query) in ([], ["it"])
        assert find(word) == (["it"] if terms.of_query(word) else [])

    check()


def test_every_character_can_be_indexed(store, find):
    characters = [chr(code) for code in range(0x20000)]
    store(
        *(
            Record(start, "Sheet", " ".join(characters[start : start + 4000] * 2))
            for start in range(0, len(characters), 4000)
        )
    )

    assert len(find("sheet")) == 33
    assert "0" in find("ж")


def test_huge_records_are_indexed_up_to_the_limits(store, find):
    pick = random.Random(1).choices
    han = "".join(pick([chr(code) for code in range(0x4E00, 0x9FA5)], k=400_000))
    numbers = " ".join(f"n{n} n{n}" for n in range(70_000))
    unique = " ".join(map("".join, itertools.product("джзилпфцшя", repeat=5)))
    prose = "the same few words " * 50_000
    store(
        Record("han", han, han),
        Record("numbers", text=numbers),
        Record("unique", text=unique),
        Record("prose", text=f"{prose} needle {prose} beyond"),
        Record("after", text="small"),
    )

    assert find(han[50_000:50_005]) == ["han"]
    assert find("n0 n69000") == ["numbers"]
    assert (find("ддддж"), find("яяяяя")) == (["unique"], [])
    assert (find("same needle"), find("beyond")) == (["prose"], [])
    assert find("small") == ["after"]


def test_a_snippet_is_where_most_words_are_however_deep(space, store):
    text = "Tide. " + "hay " * 50_000 + "The Tíde gate opens. " + "hay " * 500
    store(Record("long", text=text))

    [hit] = finder.search(space.access, "gate tide", limit=1).hits

    assert [piece for piece, is_match in hit.snippet.pieces if is_match] == ["Tíde", "gate"]
    assert str(hit.snippet).startswith("…hay ") and str(hit.snippet).endswith(" hay…")
    assert "gate" in text[hit.snippet.offset :][: snippets.LENGTH]


@given(before=any_text, gap=st.integers(0, 9000), word=any_word, after=any_text)
def test_a_snippet_is_a_piece_of_its_text(before, gap, word, after):
    text = f"{before}{'-' * gap} {word} {after}".replace("…", "")

    snippet = snippets.of(text, terms.words_of_query(word))

    shown = "".join(piece for piece, _ in snippet.pieces).strip("…")
    assert text.startswith(shown, snippet.offset) and len(shown) <= snippets.LENGTH
    assert any(is_match for _, is_match in snippet.pieces) == bool(terms.of_query(word))


def marked(text, query):
    pieces = snippets.of(text, terms.words_of_query(query)).pieces
    return [piece for piece, is_match in pieces if is_match]
