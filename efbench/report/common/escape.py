"""Keep users' text as text, wherever it is written. HTML is left to jinja's autoescape."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#!]")
_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA").capitalize()
    for letter in "ΓΔΘΛΞΠΣΦΨΩαβγδεζηθικλμνξπρστυφχψω"
}
_MATH = {letter: name.lower() if letter.islower() else name for letter, name in _GREEK.items()} | {
    "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "≈": r"\approx", "∞": r"\infty", "±": r"\pm", "×": r"\times", "−": "-",
}  # fmt: skip
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"${name}$" for character, name in _MATH.items()},
    **{character: f"{{{character}}}" for character in "[]*"},  # not an option of the \\ before it
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
}
_LATEX_KNOWS = frozenset("ßæÆœŒøØłŁ–—‘’“”·°µ½²³")
_LATEX_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def one_line(text: object) -> str:
    """The text with control characters as spaces: safe for a terminal, a table row and XML."""
    return _CONTROL.sub(" ", str(text))


def spreadsheet_safe(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A copy in which no cell or header can be taken for a formula. Write it with `index=False`."""
    safe = frame.rename(columns=_not_a_formula)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_not_a_formula))
    return safe


def results_csv(frame: "pd.DataFrame", digits: int = 12) -> str:
    text: str = spreadsheet_safe(frame).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n")
    return text


def _not_a_formula(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def markdown_text(text: object) -> str:
    """For a paragraph or a table cell."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def figure_text(text: object) -> str:
    """For matplotlib, which reads $...$ as mathematics and leaves out legend labels that start with an underscore."""
    escaped = one_line(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def shortened(text: str, most: int) -> str:
    """The middle goes, since names tend to differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def shortened_apart(names: Sequence[str], most: int) -> list[str]:
    """No two read the same. Names that would are cut less, to twice the length, and failing that are numbered."""
    names = [" ".join(one_line(name).split()) for name in names]
    texts = [shortened(name, most) for name in names]
    for length in range(most + 1, 2 * most + 1):
        uses = Counter(texts)
        texts = [shortened(name, length) if uses[text] > 1 else text for name, text in zip(names, texts, strict=True)]
    uses = Counter(texts)
    return [f"{text} ({number})" if uses[text] > 1 else text for number, text in enumerate(texts, 1)]


def latex_text(text: object) -> str:
    """For text mode, under any engine and with no package."""
    return "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text)))).replace("--", "-{}-{}")


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in _LATEX_KNOWS:
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accents[0]]}{{{letter}}}"
    # pdfLaTeX stops at a character that it has no glyph for, so it gets the code point.
    return rf"\ifdefined\Umathcode {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
