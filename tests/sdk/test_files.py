import io
import re
import subprocess
import sys
import zipfile

import pypdf
import pytest
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from integrations.sdk import IntegrationError, file_to_text, files, html_to_text, is_readable

NOTE = "# Café notes\n\nThe keeper\u2019s lamp costs £5 in Köln.\n\n- oil\n- wick"
TABLE = "name | town | note\nZoë | Malmö | salt, coarse\nJosé | Besançon | rope"
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, **encryption):
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for words in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        content.set_data(f"BT /F 12 Tf 20 200 Td ({words}) Tj ET".encode())
        page.replace_contents(content)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    if encryption:
        writer.encrypt(algorithm="AES-256", **encryption)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def docx(body, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        document = f'<document xmlns="{WORD}"><body>{body}</body></document>'
        archive.writestr("word/document.xml", document)
    return file.getvalue()


def reason(name, data):
    with pytest.raises(IntegrationError) as raised:
        file_to_text(name, data)
    return raised.value.message


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    assert file_to_text("a.md", f"{NOTE}\n".replace("\n", line_end).encode(encoding)) == NOTE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Price £5", "cp1252"),
        ("Latarnik zapala lampę późno, już po zmierzchu.", "cp1250"),
        ("Смотритель маяка зажигает лампу на закате.", "cp1251"),
        ("灯台守は夕暮れにランプを灯します。", "cp932"),
        ("plain words " * 30_000 + "café", "utf-8"),
        ("", "utf-8"),
    ],
    ids=["western", "polish", "russian", "japanese", "late accent", "empty"],
)
def test_other_code_pages(text, encoding):
    assert file_to_text("a.txt", text.encode(encoding)) == text


def test_separate_accents_are_joined():
    assert file_to_text("a.txt", "Cafe\u0301".encode()) == "Café"


@pytest.mark.parametrize("name", ["A.MD", "a b/c.d/100% #1?.Txt", "notes.md ", ".md", "灯台.TEXT"])
def test_odd_names(name):
    assert is_readable(name)
    assert file_to_text(name, b"words") == "words"


@pytest.mark.parametrize("name", ["photo.png", "md", "a.md/Makefile", "a.md.bak", ""])
def test_other_formats_are_not_read(name):
    assert not is_readable(name)
    assert "pdf, docx" in reason(name, b"words")


@pytest.mark.parametrize(
    "saved",
    [
        'name,town,note\nZoë,Malmö,"salt, coarse"\nJosé,Besançon,rope\n',
        "name;town;note\r\nZoë;Malmö;salt, coarse\r\n;;\r\nJosé;Besançon;rope",
        "name\ttown\tnote\nZoë\tMalmö\tsalt, coarse\nJosé\tBesançon\trope\n\n",
        "sep=;\nname;town;note;\nZoë;Malmö;salt, coarse;\nJosé;Besançon;rope;\n",
        'name, town, note\nZoë, Malmö, "salt,\ncoarse"\nJosé, Besançon, rope\n',
    ],
)
def test_tables_read_the_same_with_any_delimiter(saved):
    assert file_to_text("a.csv", saved.encode("utf-8-sig")) == TABLE


def test_a_table_with_a_title_decimal_commas_and_a_long_cell():
    assert file_to_text("a.csv", b"Prices\nitem;price\nsalt;1,5\nrope;2,25") == (
        "Prices\nitem | price\nsalt | 1,5\nrope | 2,25"
    )
    assert file_to_text("a.csv", b"a,b\n1," + b"x" * 200_000).endswith("1 | " + "x" * 200_000)


def test_json_escapes_become_letters_and_loose_json_is_kept():
    assert file_to_text("a.json", b'{"town":"K\\u00f6ln"}') == '{\n  "town": "Köln"\n}'
    assert file_to_text("a.json", b'// note\n{"a": 1,}') == '// note\n{"a": 1,}'


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1", "windows-1252", "utf-16"])
def test_html(charset):
    page = (
        f'<html><head><meta charset="{charset}"><style>p {{}}</style></head>'
        "<body><h1>Café</h1><script>track()</script><p>Salt &amp; rope in Köln</p></body></html>"
    )
    assert file_to_text("a.HTM", page.encode(charset)) == "# Café\n\nSalt & rope in Köln"


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("Zażółć gęślą jaźń", "iso-8859-2"),
        ("Œuvre, 5 €", "iso-8859-15"),
        ("Смотритель маяка", "koi8-r"),
        ("灯台守", "shift_jis"),
        ("灯台守", "iso-2022-jp"),
        ("등대지기", "euc-kr"),
    ],
)
def test_a_page_is_read_in_the_charset_it_declares(text, charset):
    assert file_to_text("a.html", f'<meta charset="{charset}"><p>{text}'.encode(charset)) == text


@pytest.mark.parametrize("head", ["", '<meta charset="iso-8859-1">'])
@pytest.mark.parametrize("text", ["Größe der Tür", "The keeper\u2019s lamp costs 5 € in Köln."])
def test_a_page_saved_on_windows(head, text):
    assert file_to_text("a.html", f"{head}<p>{text}</p>".encode("cp1252")) == text


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<head><TITLE>Salt &amp;\n rope</TITLE></head><p>High", "# Salt & rope\n\nHigh"),
        ("<title>Tide table</title><h1><b>Tide</b> Table</h1>", "# **Tide** Table"),
        ("<title>Tide</title><p>Tidegate", "# Tide\n\nTidegate"),
        ("<title>Tides</title>", "# Tides"),
        ("<title> </title><p>High", "High"),
    ],
)
def test_a_page_starts_with_its_title_once(page, expected):
    assert file_to_text("a.html", page.encode()) == expected


def test_what_is_not_a_character_is_replaced():
    assert html_to_text("<p>a\ud83db\0c</p>", base_url="http://a.test/\udce9") == "a\ufffdb\ufffdc"
    assert file_to_text("a.json", b'"a\\ud83db"') == '"a\ufffdb"'


@pytest.mark.parametrize("start", ["", "<table><tr><td>", "<ul><li>", "<h1>", "<pre>"])
@pytest.mark.parametrize("tag", ['<FONT size="2">', "<div>", "<span>", "<p><font>"])
def test_tags_that_are_left_open_lose_no_text(start, tag):
    lines = [f"line{number}" for number in range(2000)]
    page = start + "".join(f"{tag}{line}\n" for line in lines)
    assert re.findall(r"line\d+", file_to_text("a.html", page.encode())) == lines


def test_other_deep_nesting_gives_its_reason():
    assert "nested" in reason("a.html", b"<x-box>word " * 2000)


def test_a_page_that_is_wrapped_in_a_form():
    page = b'<header><h1>Tides</h1></header><nav>Menu</nav><FORM id="all"><p>High</p></FORM>'
    assert file_to_text("a.html", page) == "# Tides\n\nHigh"


def test_pdf():
    assert file_to_text("a.pdf", pdf("High water", "Low water")) == "High water\n\nLow water"
    assert file_to_text("a.pdf", pdf("Open", user_password="", owner_password="x")) == "Open"


def test_docx_with_a_table_and_tracked_changes():
    body = (
        "<p><r><t>Café</t></r><del><r><delText>bar</delText></r></del><ins><r><t>s</t></r></ins></p>"
        "<tbl><tr><tc><p><r><t>salt</t></r></p></tc><tc><p><r><t>rope</t></r></p></tc></tr></tbl>"
    )
    text = file_to_text("a.docx", docx(body))
    assert text.startswith("Cafés\n")
    assert "| salt | rope |" in text


@pytest.mark.parametrize(
    ("name", "make", "expected"),
    [
        ("a.pdf", lambda: pdf("Closed", user_password="x"), "encrypted"),
        ("a.pdf", lambda: pdf(""), "scan"),
        ("a.pdf", lambda: pdf("Cut short")[:200], "damaged"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "encrypted"),
        ("a.docx", lambda: b"words", "damaged"),
        ("a.docx", lambda: docx("<p>"), "damaged"),
        ("a.docx", lambda: docx(" " * 53_000_000), "50 MB"),
        ("a.docx", lambda: docx("", zipfile.ZIP_BZIP2), "compressed"),
        ("a.txt", lambda: b"x" * 53_000_000, "50 MB"),
        ("a.txt", lambda: b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "binary"),
        ("a.json", lambda: b"[" * 100_000, "damaged"),
        ("a.json", lambda: b"[" * 300 + b"0," * 100_000 + b"0" + b"]" * 300, "50 MB"),
    ],
)
def test_an_unreadable_file_gives_its_reason(name, make, expected):
    assert expected in reason(name, make())


def test_a_file_that_takes_too_long_or_too_much_memory_is_given_up(monkeypatch):
    crowded = docx("<p/>" * 12_000_000)
    with monkeypatch.context() as patched:
        patched.setattr(files, "MAX_PARSING_SECONDS", 1)
        assert "took over the limit" in reason("a.docx", crowded)
        assert "took over the limit" in reason("a.pdf", pdf("a) Tj (" * 2_000_000))
    monkeypatch.setattr(files, "MAX_PARSING_MEMORY", 100 * 2**20)
    assert "of memory" in reason("a.docx", crowded)
    assert file_to_text("a.pdf", pdf("High water")) == "High water"


def test_many_files_share_a_process_that_is_replaced_only_when_it_must_be(monkeypatch):
    started, start = [], subprocess.Popen

    def noting(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    def read(name, data):
        try:
            return to_text(name, data)
        except IntegrationError as error:
            return error.message

    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setattr(files, "MAX_PARSING_MEMORY", 100 * 2**20)
    with files.reading_files() as to_text:
        assert (read("a.txt", b"Ebb"), started) == ("Ebb", [])
        assert read("a.pdf", pdf("High water")) == "High water"
        assert "damaged" in read("b.pdf", b"%PDF")
        assert "encrypted" in read("c.pdf", pdf("Hidden", user_password="pw"))
        assert read("a.docx", docx("<p><r><t>Low water</t></r></p>")) == "Low water"
        assert len(started) == 1

        assert "of memory" in read("b.docx", docx("<p/>" * 12_000_000))
        assert read("d.pdf", pdf("Slack")) == "Slack"
        started[1].kill()
        started[1].wait()
        assert read("e.pdf", pdf("Flood")) == "Flood"
    assert [process.returncode is not None for process in started] == [True] * 3


def test_the_text_of_a_pdf_is_limited_too(monkeypatch):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("tide " * 2000)))
    writer.pages[0].compress_content_streams()
    writer.write(file := io.BytesIO())
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 5000)
    assert file.tell() < 5000
    assert "over the limit" in reason("a.pdf", file.getvalue())


def test_no_parser_is_loaded_until_it_is_needed():
    script = (
        "import importlib, pkgutil, sys, integrations.vendors as vendors\n"
        "for found in pkgutil.iter_modules(vendors.__path__, 'integrations.vendors.'):\n"
        "    importlib.import_module(found.name)\n"
        "print(*{'botocore', 'chardet', 'feedparser', 'mammoth', 'pypdf'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_superscript_does_not_join_the_number_before_it():
    assert html_to_text("<p>10<sup>3</sup> m of H<sub>2</sub>O</p>") == "10^3^ m of H2O"
