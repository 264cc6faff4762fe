"""Packs a page's body as one gzip member, the form in which it is stored and passed between processes."""

from isal import isal_zlib

from common import limits

_GZIP_WINDOW = 31


def gzip_body(body: bytes) -> bytes:
    return isal_zlib.compress(body, 2, _GZIP_WINDOW)


def gunzip_body(gzipped: bytes) -> bytes:
    return isal_zlib.decompressobj(_GZIP_WINDOW).decompress(gzipped, limits.PAGE_BYTES)
