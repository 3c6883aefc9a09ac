"""A workbook's number or date as an English spreadsheet shows it, by its format code, such as "$"#,##0.00.

A workbook does not record its author's decimal mark or names of months.
"""

import calendar
import operator
import re
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

_SECTION = re.compile(r'((?:"[^"]*"|\[[^\]]*\]|[\\_*].|[^;])*);', re.DOTALL)
_TOKEN = re.compile(
    r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e[+-]|y+|m+|d+|h+|s+|.', re.DOTALL | re.IGNORECASE
)
_CONDITION = re.compile(r"\[([<>]=?|<>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_FRACTION = re.compile(r"(?P<whole>[0#?,]+ +)?[0#?]+/(?P<below>[1-9]\d*|[0#?]+)")
_DIGITS = "0#?"
# These follow the reader's own settings, or count past a day or within a second.
_NO_FIXED_LOOK = re.compile(r"^mm-dd-yy$|^m/d/yy h:mm$|\[\$-(F[48]00|x-sys)|\[[hms]+\]|s\.0", re.IGNORECASE)
# Enough for the largest number that a cell can hold, with the most decimals that a code can ask for.
_EXACT = Context(prec=600, rounding=ROUND_HALF_UP)
MAX_CODE = 255


class _Token(NamedTuple):
    code: str
    """In lower case. It is empty for text that is shown as it stands."""
    text: str


def general(number: float | Decimal) -> str:
    """Return a number with no format. A spreadsheet keeps 15 digits, so it shows 0.1 + 0.2 as 0.3."""
    return str(int(number)) if float(number).is_integer() else f"{float(number):.15g}"


def shown_number(number: float, code: str) -> str:
    section, has_own_sign = _section_for(number, code[:MAX_CODE])
    tokens = _tokens(section)
    size = Decimal(f"{abs(number):.15g}") * 100 ** sum(token.code == "%" for token in tokens)
    # One character for each token, so that a match's places are those of the tokens.
    pattern = "".join(token.code[:1] or (" " if token.text.isspace() else '"') for token in tokens)
    if fraction := _FRACTION.search(pattern):
        text = _text(tokens[: fraction.start()]) + _fraction(size, fraction) + _text(tokens[fraction.end() :])
    elif any(token.code in ("e+", "e-") for token in tokens):
        text = _scientific(size, tokens)
    elif any(digit in pattern for digit in _DIGITS):
        text = _decimal(size, tokens)
    else:
        text = "".join(general(size) if token.code in ("general", "@") else token.text for token in tokens)
    needs_sign = number < 0 and not has_own_sign and re.search("[1-9]", text)
    return " ".join(f"{'-' if needs_sign else ''}{text}".split())


def shown_date(value: datetime | time, code: str) -> str:
    """Return the date or time of day, or "" if the code does not say how it looks."""
    if _NO_FIXED_LOOK.search(code):
        return ""
    moment = value if isinstance(value, datetime) else datetime.combine(datetime(1900, 1, 1), value)
    tokens = _tokens(_SECTION.findall(f"{code[:MAX_CODE]};")[0])
    is_half_day = any(token.code == "am/pm" for token in tokens)
    units = {place: token.code[0] for place, token in enumerate(tokens) if token.code[:1].isalpha()}
    parts = []
    for place, token in enumerate(tokens):
        unit, length = units.get(place), len(token.code)
        before = next((units[other] for other in reversed(units) if other < place), "")
        after = next((units[other] for other in units if other > place), "")
        if token.code == "am/pm":
            parts.append("AM" if moment.hour < 12 else "PM")
        elif unit == "y":
            parts.append(str(moment.year) if length > 2 else f"{moment.year % 100:02}")
        elif unit in ("m", "d") and length > 2:
            name = calendar.month_name[moment.month] if unit == "m" else calendar.day_name[moment.weekday()]
            parts.append(name[:3] if length == 3 else name)
        elif unit == "m":
            is_minutes = before == "h" or after == "s"
            parts.append(f"{moment.minute if is_minutes else moment.month:0{length}}")
        elif unit == "h":
            parts.append(f"{(moment.hour % 12 or 12) if is_half_day else moment.hour:0{length}}")
        elif unit in ("d", "s"):
            parts.append(f"{moment.day if unit == 'd' else moment.second:0{length}}")
        else:
            parts.append(token.text)
    return "".join(parts).strip()


def _section_for(number: float, code: str) -> tuple[str, bool]:
    """Return the part of the code that applies, and whether it shows a negative number's sign by itself.

    The parts are for positive numbers, negative ones and zero, unless they state conditions of their own.
    """
    sections = [section for section in _SECTION.findall(f"{code};")[:3] if section != "@"] or ["General"]
    if _CONDITION.search(code):
        for section in sections:
            condition = _CONDITION.search(section)
            if not condition or _COMPARISONS[condition[1]](number, float(condition[2])):
                return section, bool(condition and condition[1] == "<" and float(condition[2]) <= 0)
        return "General", False
    if number < 0 and len(sections) > 1:
        return sections[1], True
    return sections[2 if number == 0 and len(sections) > 2 else 0], False


@lru_cache(maxsize=256)
def _tokens(section: str) -> tuple[_Token, ...]:
    def token(piece: str) -> _Token:
        if len(piece) == 1 or piece[0] not in '"[\\_*':
            return _Token(piece.lower(), piece)
        if piece.startswith("[$"):
            # A currency's sign comes before the number of its country.
            return _Token("", piece[2:-1].partition("-")[0])
        # _ leaves room for a character, * fills the cell, and a colour shows no text.
        return _Token("", {'"': piece[1:-1], "\\": piece[1], "_": " ", "*": " "}.get(piece[0], ""))

    return tuple(map(token, _TOKEN.findall(section)))


def _text(tokens: tuple[_Token, ...]) -> str:
    return "".join(token.text for token in tokens)


def _is_digit(token: _Token) -> bool:
    return len(token.code) == 1 and token.code in _DIGITS


def _decimal(size: Decimal, tokens: tuple[_Token, ...]) -> str:
    codes = [token.code for token in tokens]
    places = [place for place, token in enumerate(tokens) if _is_digit(token)]
    if not places:
        return _text(tokens)
    point = codes.index(".") if "." in codes else len(codes)
    whole_places = [place for place in places if place < point]
    decimal_places = [place for place in places if place > point]
    commas = [place for place, code in enumerate(codes) if code == "," and place > places[0]]
    # A comma between digits groups thousands. Each one after them divides by a thousand.
    is_grouped = any(place < max(whole_places, default=0) for place in commas)
    size = size.scaleb(-3 * sum(place > max(whole_places, default=0) for place in commas))
    rounded = size.quantize(Decimal(1).scaleb(-len(decimal_places)), context=_EXACT)
    whole, _, decimals = f"{rounded:f}".partition(".")
    least = len("".join(codes[place] for place in whole_places).lstrip("#?"))
    whole = whole.lstrip("0").zfill(least)
    decimals = decimals.rstrip("0").ljust(
        len("".join(codes[place] for place in decimal_places).rstrip("#?")), "0"
    )

    parts = ["" if place in (*places, *commas) else token.text for place, token in enumerate(tokens)]
    for place, digit in zip(decimal_places, decimals, strict=False):
        parts[place] = digit
    if is_grouped:
        parts[whole_places[0]] = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:
        # Text may stand between the digits, as in 000-0000. The first place takes all that are left.
        for place in reversed(whole_places[1:]):
            whole, parts[place] = whole[:-1], whole[-1:]
        first = whole_places[0] if whole_places else point
        parts[first] = whole + parts[first]
    return "".join(parts)


def _scientific(size: Decimal, tokens: tuple[_Token, ...]) -> str:
    at = next(place for place, token in enumerate(tokens) if token.code in ("e+", "e-"))
    whole, _, decimals = "".join(
        each.code for each in tokens[:at] if _is_digit(each) or each.code == "."
    ).partition(".")
    rounded = Context(prec=len(decimals) + max(len(whole), 1), rounding=ROUND_HALF_UP).plus(size)
    # With several places before the point, the exponent is a multiple of their number.
    exponent = rounded.adjusted() - rounded.adjusted() % max(len(whole), 1) if size else 0
    sign = "-" if exponent < 0 else tokens[at].code[1].strip("-")
    power = _decimal(Decimal(abs(exponent)), tokens[at + 1 :])
    return f"{_decimal(size.scaleb(-exponent), tokens[:at])}{tokens[at].text[0]}{sign}{power}"


def _fraction(size: Decimal, code: re.Match[str]) -> str:
    if code["below"][0] in _DIGITS:
        above, below = Fraction(size).limit_denominator(10 ** len(code["below"]) - 1).as_integer_ratio()
    else:
        below = int(code["below"])
        above = int((size * below).to_integral_value(ROUND_HALF_UP))
    if not code["whole"]:
        return f"{above}/{below}"
    whole, above = divmod(above, below)
    return f"{whole or ''} {above}/{below}" if above else str(whole)
