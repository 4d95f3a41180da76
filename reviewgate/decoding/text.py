"""Bytes to text, in the encodings that shells and editors save."""

import codecs

from reviewgate.model.errors import ReviewgateError

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = {
    (False, True, True, True): "utf-32-le",
    (True, True, True, False): "utf-32-be",
    (False, True, False, True): "utf-16-le",
    (True, False, True, False): "utf-16-be",
}
_STRAY_BYTES = "reviewgate.stray-bytes"


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that the first bytes call for, by their mark or by their zeros."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    return _UNMARKED.get(tuple(byte == 0 for byte in data[:4]))  # type: ignore[arg-type]


def looks_binary(data: bytes) -> bool:
    """Git's own test, which also takes UTF-16 for binary."""
    return data.find(b"\0", 0, 8000) >= 0


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def decode_text(data: bytes, name: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, less any byte order mark. Bytes that are not UTF-8 are Windows-1252."""
    if encoding := wide_encoding(data):
        return data.decode(encoding, "replace").lstrip("\ufeff")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        if b"\0" in data[:4096]:
            raise ReviewgateError(
                "it is a binary file, not text",
                remedy="Unpack it if it is an archive, and pass the report itself.",
                where=name,
            ) from None
        # Only the stray bytes fall back, so one bad snippet does not garble every path in the file.
        codecs.register_error(_STRAY_BYTES, _as_windows_1252)
        text = data.decode("utf-8", _STRAY_BYTES)
    return text.lstrip("\ufeff")


def mend_surrogates(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which no output could encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
