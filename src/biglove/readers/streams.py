"""Bytes from a web server or a decompressor. Each ends only where its data really does."""

import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Any
from urllib.parse import urlsplit

from biglove.runtime.threads import ThreadPool

BLOCK = 1 << 16
# Large enough that the GIL is seldom needed, and small enough to stay in the cache.
LARGE_BLOCK = 1 << 20

_GZIP, _BZIP2, _XZ = b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0"
# It may begin with a skippable frame, as pzstd's files do (RFC 8878, 3.1.2).
_ZSTD = b"\x28\xb5\x2f\xfd", *(b"%c\x2a\x4d\x18" % first for first in range(0x50, 0x60))
_COMPRESSED = _GZIP, _BZIP2, _XZ, *_ZSTD
# Ctrl-C waits for the tasks that have begun.
_LONGEST_TASK = 0.5

_RETRIES, _FIRST_PAUSE, _TIMEOUT = 4, 0.25, 60
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_CANNOT_RESUME = "the download broke off, and the server cannot resume it safely"


class _Joined(io.RawIOBase):
    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class ForwardFile(io.BufferedReader):
    """A stream that can seek, though only forwards."""

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence != os.SEEK_SET or offset < self.tell():
            raise io.UnsupportedOperation("a stream cannot go back")
        while (left := offset - self.tell()) and self.read(min(left, BLOCK)):
            pass
        return self.tell()


def as_file(blocks: Iterable[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Joined(blocks), BLOCK)


def decompressed(
    head: bytes, read: Callable[[int], bytes], pool: ThreadPool | None = None, head_start: int = 0
) -> Iterator[bytes] | None:
    """Return the unpacked bytes, or `None` if `head` shows no compression.

    The `pool` shares out bzip2's blocks. The other kinds take one thread, which is the pool's
    if it may unpack `head_start` bytes before they are wanted.
    """
    if not head.startswith(_COMPRESSED):
        return None
    blocks = iter(partial(read, LARGE_BLOCK // 4), b"")
    if head.startswith(_BZIP2):
        from biglove.readers.bzip2 import bunzipped

        return bunzipped(blocks, pool)
    unpacked = _unpacked_in_order(head, blocks)
    return _read_ahead(unpacked, pool, head_start) if pool and head_start else unpacked


def _unpacked_in_order(head: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
    if head.startswith(_GZIP):
        return _gunzipped(blocks)
    if head.startswith(_XZ):
        import lzma

        return _every_stream(blocks, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ))
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # As much as `zstd --long` may need.
    limit = zstd.DecompressionParameter.window_log_max
    window = {int(limit): limit.bounds()[1]}
    return _every_stream(blocks, partial(zstd.ZstdDecompressor, options=window))


def _read_ahead(blocks: Iterator[bytes], pool: ThreadPool, head_start: int) -> Iterator[bytes]:
    """Begin at once to draw `head_start` bytes in the pool, and later keep one task ahead."""

    def draw(size: int) -> tuple[list[bytes], Exception | None]:
        drawn, deadline = [], time.monotonic() + _LONGEST_TASK
        try:
            while size > 0 and time.monotonic() < deadline:
                drawn.append(next(blocks))
                size -= len(drawn[-1])
        except Exception as error:  # The end too. It is raised after the bytes before it.
            return drawn, error
        return drawn, None

    def drain(task: Any) -> Iterator[bytes]:
        ending = None
        while ending is None:
            drawn, ending = task.result()
            task = None if ending else pool.submit(draw, 4 * LARGE_BLOCK)
            drawn.reverse()
            while drawn:
                yield drawn.pop()
        if not isinstance(ending, StopIteration):
            raise ending

    return drain(pool.submit(draw, head_start))


def _gunzipped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    from xopen import xopen

    with xopen(as_file(blocks), "rb", threads=0) as file:
        yield from iter(partial(file.read, LARGE_BLOCK), b"")


def _every_stream(blocks: Iterable[bytes], start: Callable[[], Any]) -> Iterator[bytes]:
    """The libraries' files take padding, or a later stream that starts badly, for the end."""
    stream = start()
    for block in blocks:
        while block or not (stream.eof or stream.needs_input):
            if stream.eof:
                if not (block := block.lstrip(b"\0")):
                    break
                stream = start()
            yield stream.decompress(block, 2 * LARGE_BLOCK)
            block = stream.unused_data
    if not stream.eof:
        raise EOFError("the compressed data is cut short")


def _strong_validator(headers: Mapping[str, str]) -> str | None:
    """Return what tells one version of a file from another."""
    tag = headers.get("ETag", "W/")
    return headers.get("Last-Modified") if tag.startswith("W/") else tag


def _size_of_whole(headers: Mapping[str, str], start: int, validator: str, size: int) -> int:
    """Check that a response goes on at `start` of the same version, as RFC 9110, 15.3.7 asks.

    `size` is -1 if no earlier response gave it.
    """
    part = re.fullmatch(rf"bytes {start}-\d+/(\d+)", headers.get("Content-Range", ""))
    # A server that has matched `If-Range` need not repeat a date.
    is_same = _strong_validator(headers) in (validator, None)
    if not (part and is_same and size in (-1, int(part[1]))):
        raise OSError(_CANNOT_RESUME)
    return int(part[1])


def download(url: str) -> tuple[IO[bytes], str]:
    """Return a URL's bytes, and the file name that its redirects and media type lead to."""
    from importlib.metadata import version
    from mimetypes import guess_extension

    import requests
    from urllib3 import Retry, exceptions

    session = requests.Session()
    retry = Retry(_RETRIES, backoff_factor=_FIRST_PAUSE, status_forcelist=_TRANSIENT_STATUSES)
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    # Wikimedia turns away clients that give only a library's name.
    about = os.environ.get("BIGLOVE_CONTACT", "reads text to learn word vectors")
    agent = f"biglove/{version('biglove')} ({about})"
    session.headers.update({"User-Agent": agent, "Accept-Encoding": "identity"})

    def get(headers: dict[str, str]) -> requests.Response:
        response = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT)
        response.raise_for_status()
        return response

    def blocks(first: requests.Response) -> Iterator[bytes]:
        response, done, stalls = first, 0, 0
        size = int(first.headers.get("Content-Length", -1))
        with session:
            while True:
                stalls += 1
                with response, suppress(exceptions.HTTPError):
                    while block := response.raw.read1(BLOCK, decode_content=False):
                        done, stalls = done + len(block), 0
                        yield block
                    # A later response may hold less than was asked for.
                    if response is first:
                        return
                if done == size:
                    return
                if stalls > _RETRIES:
                    raise OSError("the download keeps breaking off")
                if not (validator := _strong_validator(first.headers)):
                    raise OSError(_CANNOT_RESUME)
                response = get({"Range": f"bytes={done}-", "If-Range": validator})
                size = _size_of_whole(response.headers, done, validator, size)

    first = get({})
    media_type = first.headers.get("Content-Type", "").partition(";")[0]
    telling = media_type in ("text/csv", "text/tab-separated-values")
    suffix = guess_extension(media_type) if telling else ""
    return as_file(blocks(first)), f"{urlsplit(first.url).path}{suffix}"
