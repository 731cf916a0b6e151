"""A process that turns PDFs into text and Word documents into HTML, one file after another.

A small file can keep a parser busy, and no thread can be ended. This module is also the program of
that process, so it imports nothing of the sdk.
"""

import gc
import io
import logging
import resource
import signal
import subprocess
import sys
from collections.abc import Iterator
from enum import IntEnum
from multiprocessing.connection import Connection, Pipe

lazy import mammoth
lazy import pypdf


class Status(IntEnum):
    READ = 0
    DAMAGED = 1
    ENCRYPTED = 2
    OUT_OF_MEMORY = 3
    OUT_OF_TIME = 4


class Parser:
    """Starts the process for the first file and keeps it: a start costs a hundred small files."""

    def __init__(self, seconds: int, memory: int, size: int) -> None:
        self._seconds, self._limits = seconds, (seconds, memory, size)
        self._process: subprocess.Popen[bytes] | None = None

    def parse(self, extension: str, data: bytes) -> tuple[Status, bytes]:
        """How it went, with the text or the cause. Too long a text is cut one byte past `size`."""
        if self._process is None or self._process.poll() is not None:
            self._start()
        status, output = Status.OUT_OF_TIME, b""
        try:
            self._pipe.send_bytes(extension.encode())
            self._pipe.send_bytes(data)
            if self._pipe.poll(self._seconds):
                status, output = Status(self._pipe.recv_bytes()[0]), self._pipe.recv_bytes()
        except EOFError, OSError:
            self.close()
            return Status.DAMAGED, b"the parser crashed"
        if status in (Status.OUT_OF_MEMORY, Status.OUT_OF_TIME):
            self.close()
        return status, output

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._pipe.close()
            self._process = None

    def _start(self) -> None:
        self.close()
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__, *map(str, self._limits)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )


class _Encrypted(Exception):
    pass


def _pdf(file: io.BytesIO) -> Iterator[str]:

    reader = pypdf.PdfReader(file)
    # A file that only restricts printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise _Encrypted
    for page in reader.pages:
        yield f"{page.extract_text().strip()}\n\n"


def _docx(file: io.BytesIO) -> Iterator[str]:

    yield mammoth.convert_to_html(
        file, convert_image=lambda image: [], include_embedded_style_map=False
    ).value


def _parse(extension: str, data: bytes, size: int) -> tuple[Status, bytes]:
    output = io.BytesIO()
    try:
        for part in {"pdf": _pdf, "docx": _docx}[extension](io.BytesIO(data)):
            output.write(part.encode(errors="surrogatepass")[: size + 1 - output.tell()])
            if output.tell() > size:
                break
    except _Encrypted:
        return Status.ENCRYPTED, b""
    except MemoryError:
        return Status.OUT_OF_MEMORY, b""
    except Exception as error:  # On a damaged file, a parser may raise anything.
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        return Status.DAMAGED, cause.encode(errors="replace")
    return Status.READ, output.getvalue()


def _main(seconds: int, memory: int, size: int) -> None:
    inherited, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and not 0 <= inherited < memory:  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
    logging.disable()
    pipe = Connection(sys.stdin.fileno())
    while True:  # Until the parent closes the pipe, or dies.
        extension = pipe.recv_bytes().decode()
        signal.alarm(seconds + 5)  # For when the parent is killed meanwhile.
        status, output = _parse(extension, pipe.recv_bytes(), size)
        signal.alarm(0)
        pipe.send_bytes(bytes([status]))
        pipe.send_bytes(output)
        # No file may leave the next one less memory. Freezing keeps the next collection short.
        del output
        gc.collect()
        gc.freeze()


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
