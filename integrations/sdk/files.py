"""The one step from a file's bytes to its text. Each library is imported when first needed."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice

lazy import chardet

from .errors import IntegrationError
from .parsers import Parser, Status
from .text import composed, html_title, html_to_text, valid_text

MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_PARSING_SECONDS = 300
MAX_PARSING_MEMORY = 1024**3

# What editors and spreadsheets save. With DOS and mainframe code pages among the candidates,
# a short file with one pound sign passes for Greek.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{number}" for number in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5", "euc-jp"),
)
# A page's declared charset counts only if it is a candidate, so pages get the web's others too.
_WEB_ENCODINGS = (
    *_ENCODINGS,
    *(f"iso-8859-{number}" for number in (*range(1, 11), *range(13, 17))),
    *("koi8-r", "koi8-u", "shift_jis", "iso-2022-jp", "euc-kr", "tis-620"),
)
_DELIMITERS = ",;\t|"
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"

FileToText = Callable[[str, bytes], str]


def is_readable(name: str) -> bool:
    """Whether `file_to_text` knows this file's format, going by its extension."""
    return _extension(name) in _EXTENSIONS


def check_file_size(size: int) -> None:
    """Refuse a file that is too large. A source calls this to spare itself the download."""
    if size > MAX_FILE_BYTES:
        raise _unreadable("The file, or what it unpacks to, is over the limit of 50 MB. Split it.")


def file_to_text(name: str, data: bytes) -> str:
    """The file's text. Raises `IntegrationError` with the reason if it cannot be read."""
    with reading_files() as to_text:
        return to_text(name, data)


@contextmanager
def reading_files() -> Iterator[FileToText]:
    """Gives a `file_to_text` that is quicker for many files, because they share a parser."""
    with closing(Parser(MAX_PARSING_SECONDS, MAX_PARSING_MEMORY, MAX_FILE_BYTES)) as parser:
        yield partial(_text_of, parser)


def _text_of(parser: Parser, name: str, data: bytes) -> str:
    extension = _extension(name)
    if extension not in _EXTENSIONS:
        raise _unreadable(f"Only these kinds of file are read: {', '.join(_EXTENSIONS)}.")
    check_file_size(len(data))
    try:
        is_parsed = extension in _PARSED_APART
        text = _PARSED_APART[extension](data, parser) if is_parsed else _READERS[extension](data)
    except IntegrationError:
        raise
    except Exception as error:  # On a damaged file, a parser may raise anything.
        raise _damaged(extension, f"{type(error).__name__}: {error}") from error
    return composed(valid_text(text)).strip("\n").rstrip()


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return extension.strip().lower() if dot else ""


def _unreadable(reason: str) -> IntegrationError:
    return IntegrationError("body", reason)


def _damaged(extension: str, cause: str) -> IntegrationError:
    return _unreadable(
        f"The file is damaged, or is not {extension.upper()} ({cause[:200]}). Save it again."
    )


def _joined(parts: Iterable[str]) -> str:
    """A small file can stand for any amount of text, so the limit holds for that too."""
    text = io.StringIO()
    for part in parts:
        text.write(part)
        check_file_size(text.tell())
    return text.getvalue()


def _text(data: bytes, encodings: tuple[str, ...] = _ENCODINGS) -> str:

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=encodings, prefer_superset=True
    )
    if found["encoding"] is None:
        raise _unreadable("The file holds binary data, not text. Check its extension.")
    # The wrapper also turns every kind of line end into "\n".
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"]).read()


def _html(data: bytes) -> str:
    html = _text(data, _WEB_ENCODINGS)
    title, text = html_title(html), html_to_text(html)
    wanted = _words(title)
    if _words(text[: len(title) + 1000])[: len(wanted)] == wanted:
        return text
    return f"# {title}\n\n{text}"


def _words(text: str) -> list[str]:
    """For comparing texts whatever their case and Markdown."""
    return re.findall(r"[^\W_]+", composed(text.casefold()))


def _json(data: bytes) -> str:
    """Written out again, so that words with escapes in them can be found."""
    text = _text(data)
    try:
        return _joined(json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(json.loads(text)))
    except ValueError:
        return text  # Comments and trailing commas are common, and the words are still there.


def _csv(data: bytes) -> str:
    csv.field_size_limit(MAX_FILE_BYTES)
    text = _text(data)
    if hint := re.match(r'"?sep=(.)"?.*\n', text):  # Excel's way to name the delimiter.
        text, delimiter = text[hint.end() :], hint[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _regularity(text[:65_536], each))
    return "\n".join(" | ".join(row).rstrip(" |") for row in _rows(text, delimiter) if any(row))


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True):
        yield [" ".join(cell.split()) for cell in row]


def _regularity(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows share one width, and that width. `csv.Sniffer` fails on a title row."""
    widths = Counter(len(row) for row in islice(_rows(sample, delimiter), 100) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _pdf(data: bytes, parser: Parser) -> str:
    if not (text := _parsed("pdf", data, parser)).strip():
        raise _unreadable("The PDF holds no text. If it is a scan, run text recognition on it.")
    return text


def _docx(data: bytes, parser: Parser) -> str:
    if data.startswith(_OFFICE_CONTAINER):
        raise _unreadable(
            "The document is encrypted, or in the old .doc format. "
            "Save a copy as .docx without a password."
        )
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    # zipfile stops at a member's declared size, but only with the compression that Word uses.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
        raise _unreadable("The document is not compressed as Word would. Save it again.")
    check_file_size(sum(member.file_size for member in members))
    return html_to_text(_parsed("docx", data, parser))


def _parsed(extension: str, data: bytes, parser: Parser) -> str:
    status, output = parser.parse(extension, data)
    check_file_size(len(output))
    match status:
        case Status.DAMAGED:
            raise _damaged(extension, output.decode())
        case Status.ENCRYPTED:
            raise _unreadable("The PDF is encrypted. Save a copy without a password.")
        case Status.OUT_OF_MEMORY:
            raise _unreadable("Reading the file needs over the limit of 1 GB of memory. Split it.")
        case Status.OUT_OF_TIME:
            raise _unreadable("Reading the file took over the limit of 5 minutes. Split it.")
    return output.decode(errors="surrogatepass")


_READERS: dict[str, Callable[[bytes], str]] = {
    "md": _text,
    "markdown": _text,
    "txt": _text,
    "text": _text,
    "rst": _text,
    "html": _html,
    "htm": _html,
    "csv": _csv,
    "tsv": _csv,
    "json": _json,
}
_PARSED_APART = {"pdf": _pdf, "docx": _docx}
_EXTENSIONS = (*_READERS, *_PARSED_APART)
