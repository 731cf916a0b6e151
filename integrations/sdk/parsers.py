"""The program that `files.py` runs to turn a PDF into text, or a Word document into HTML.

It imports nothing of the sdk, so that it starts quickly.
"""

import io
import logging
import resource
import signal
import sys
from collections.abc import Iterator

# Exit statuses.
ENCRYPTED = 3
OUT_OF_MEMORY = 4


def _pdf(file: io.BytesIO) -> Iterator[str]:
    import pypdf

    reader = pypdf.PdfReader(file)
    # A file that only restricts printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        sys.exit(ENCRYPTED)
    for page in reader.pages:
        yield f"{page.extract_text().strip()}\n\n"


def _docx(file: io.BytesIO) -> Iterator[str]:
    import mammoth

    yield mammoth.convert_to_html(
        file, convert_image=lambda image: [], include_embedded_style_map=False
    ).value


def _main(extension: str, seconds: int, memory: int, size: int) -> int | str:
    signal.alarm(seconds + 5)  # For when the parent is killed first.
    inherited, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and not 0 <= inherited < memory:  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
    logging.disable()
    try:
        for part in {"pdf": _pdf, "docx": _docx}[extension](io.BytesIO(sys.stdin.buffer.read())):
            # One byte too many tells the parent that the text is too long.
            size -= sys.stdout.buffer.write(part.encode(errors="surrogatepass")[: size + 1])
            if size < 0:
                break
    except MemoryError:
        return OUT_OF_MEMORY
    except Exception as error:  # On a damaged file, a parser may raise anything.
        return f"{type(error).__name__}: {str(error)[:200]}"
    return 0


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1], *map(int, sys.argv[2:])))
