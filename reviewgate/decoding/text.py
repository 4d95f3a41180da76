"""Turn bytes into text, in the encodings that shells and editors save."""

import re
from typing import NamedTuple

from reviewgate.model.errors import ReviewgateError

_LEGACY = ("cp1252", "latin_1")
"""Latin-1 is listed because five bytes have no meaning in Windows-1252."""
_CONTINUATION = r"[\x80-\xbf\u0152-\u02dc\u2013-\u2122]"
_GARBLED = rf"\ufffd|(?:[\xc2-\xdf]|[\xe0-\xf4]{_CONTINUATION}){_CONTINUATION}"


class Decoded(NamedTuple):
    """Text without its byte order mark, and how it was encoded."""

    text: str
    encoding: str
    has_bom: bool

    @property
    def guessed(self) -> bool:
        """Tell whether the bytes were not Unicode, so that only their ASCII can be trusted."""
        return self.encoding in _LEGACY

    def encode(self, text: str) -> bytes:
        """Encode `text` in the same way. For the unchanged text, this gives the original bytes."""
        return ("\ufeff" * self.has_bom + text).encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252. Any bytes give some text."""
    from json import detect_encoding

    from charset_normalizer import from_bytes

    # With no sample to score, the first encoding that fits wins. Scoring misreads some valid UTF-8.
    encodings = [detect_encoding(data).removesuffix("-sig"), *_LEGACY]
    match = from_bytes(data, cp_isolation=encodings, steps=1, chunk_size=0, preemptive_behaviour=False)[0]
    order = ("_le" if data[0] == 0xFF else "_be") if match.encoding in ("utf_16", "utf_32") else ""
    return Decoded(str(match), match.encoding + order, match.bom)


def decode_text(data: bytes, name: str) -> str:
    """Return the text of the input called `name`, and refuse a binary file."""
    decoded = decode(data)
    if decoded.guessed and looks_binary(data):
        raise ReviewgateError(
            "it is a binary file, or UTF-16 text that is cut off",
            remedy="Unpack it if it is an archive, and pass the report itself.",
            where=name,
        )
    return decoded.text.lstrip("\ufeff")


def looks_binary(data: bytes) -> bool:
    """Apply git's own test, which also takes UTF-16 for binary."""
    return data.find(b"\0", 0, 8000) >= 0


def is_binary(data: bytes) -> bool:
    """Apply git's test, but take a file with the byte order mark of UTF-16 for text."""
    return looks_binary(data) and not data.startswith((b"\xff\xfe", b"\xfe\xff"))


def is_garbled(text: str) -> bool:
    """Tell whether the text shows a replacement character, or UTF-8 that was read as Windows-1252."""
    return not text.isascii() and re.search(_GARBLED, text) is not None


def mend_surrogates(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no output could encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
