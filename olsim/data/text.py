"""From bytes to text, for data files, word lists and scenarios alike."""

import codecs

from olsim.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_SET_ENCODING = (
    "Set encoding, such as cp1252, cp1250, cp1251, gbk or shift_jis, or save it as UTF-8."
)


def decoded(
    data: bytes, origin: str, encoding: str | None = None, way_out: str = _SET_ENCODING
) -> tuple[str, list[str]]:
    """The text with LF line ends, and a warning if its encoding is only a guess."""
    guessed = False
    if encoding is None:
        import chardet

        data = data.removesuffix(b"\x1a")  # the Ctrl-Z with which DOS ends a file
        # The defaults misread short Windows-1252 files, and accents late in a long one.
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        if (encoding := found["encoding"]) is None:
            raise InputError(
                f"{origin} is not in a format that olsim reads, or is text in an unknown "
                f"encoding. {way_out}"
            )
        guessed = codecs.lookup(encoding).name == "cp1252"
    try:
        text = data.decode(encoding, errors="replace" if guessed else "strict")
    except LookupError:
        message = f"There is no encoding '{encoding}'. Try utf-8, cp1252 or shift_jis."
        raise InputError(message, key="encoding") from None
    except UnicodeError:
        raise InputError(f"{origin} is not valid in the encoding {encoding}. {way_out}") from None
    text = text.removeprefix("\ufeff").removesuffix("\x1a")
    if "\r" in text:
        # CR CR LF is what Python's csv module writes on Windows to a file opened as text.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if not guessed or text.isascii():
        return text, []
    line = next(line for line in text.split("\n") if not line.isascii())
    start = max(next(i for i, letter in enumerate(line) if not letter.isascii()) - 10, 0)
    return text, [
        f"{origin} is not UTF-8, so its encoding is taken to be Windows-1252, which gives "
        f"{line[start : start + 30]!r}. {way_out}"
    ]
