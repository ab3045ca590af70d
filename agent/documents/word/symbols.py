"""Ticks, boxes and signs in the fonts that draw a picture in the place of a letter."""

TICKED, UNTICKED = "☒", "☐"
UNKNOWN = "\ufffd"
PRIVATE_AREA = 0xF000  # Word stores a symbol at its code, or at this much more


def _table(codes: str, characters: str) -> dict[int, str]:
    return dict(zip(bytes.fromhex(codes), characters, strict=True))


_SYMBOL = {
    **{ord(same): same for same in "0123456789!#%&()+,./:;<=>?[]_{|}-*"},
    **dict(zip(b"abcdefghijklmnopqrstuvwxyz", "αβχδεφγηιϕκλμνοπθρστυϖωξψζ", strict=True)),
    **dict(zip(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True)),
    **_table("7e a0 a2 a3 a5 ab ac ad ae af b0 b1 b2 b3 b4 b7 b8 b9 bb be", "~€′≤∞↔←↑→↓°±″≥×•÷≠≈—"),
    **_table("d2 d3 d4 d6 d7 de e2 e3 e4 e5", "®©™√⋅⇒®©™∑"),
}
FONTS = {
    "symbol": _SYMBOL,
    "wingdings": {
        **_table("6f 70 71 72 a8 78 fd fe fb fc", "☐☐☐☐☐☒☒☑✗✓"),
        **_table("28 2a 4a 4b 4c 6c 6d 6e 9f a1 a4 a7 ab d8 df e0 e1 e2 e7 e8 e9 ea", "☎✉☺😐☹●○■•○◉▪★➢←→↑↓←→↑↓"),
    },
    "wingdings 2": _table("2a a3 4f 50 51 52 53 54 98 99", "☐☐✗✓☒☑☒☒●○"),
    "wingdings 3": _table("70 71", "▲▼"),
    "webdings": _table("61 63 72", "✓☐✗"),
}


def tick(is_ticked: bool) -> str:
    return TICKED if is_ticked else UNTICKED


def as_drawn(text: str, font: str | None) -> str:
    """What the font shows for the text. In such a font a "4" is a picture, and must not be read as a digit."""
    table = FONTS.get((font or "").lower())
    if table is None:
        return text
    return "".join(_drawn(character, table) for character in text)


def symbol(code: str | None, font: str | None) -> str:
    """The character that Insert > Symbol put in, by its hexadecimal code."""
    try:
        character = as_drawn(chr(int(code or "", 16)), font)
    except (ValueError, OverflowError):
        return UNKNOWN
    return character if character.isprintable() or character.isspace() else UNKNOWN


def _drawn(character: str, table: dict[int, str]) -> str:
    code = ord(character)
    if PRIVATE_AREA <= code <= PRIVATE_AREA + 0xFF:
        code -= PRIVATE_AREA
    if code > 0xFF:
        return character
    return " " if code == ord(" ") else table.get(code, UNKNOWN)
