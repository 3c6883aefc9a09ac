"""The two readings of a trial's text: strict Markdown, and the one that shows what was typed into a cell or a form.

In the second, a sign is Markdown only where it plainly marks up words. In doubt it is shown, since a sign too many does
little harm, and one that is lost can change the stimulus.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from urllib.parse import unquote

from markdown_it import MarkdownIt, rules_block
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

BlockRule = Callable[[StateBlock, int, int, bool], bool]

_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"((?<!\\)`+[^`]+`+)")


def commonmark() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table")


def typed_markdown() -> MarkdownIt:
    parser = commonmark()
    parser.options["breaks"] = True
    ruler = parser.block.ruler
    for name, rule, applies in (
        ("fence", rules_block.fence, _is_fence),
        ("blockquote", rules_block.blockquote, _is_quotation),
        ("hr", rules_block.hr, _is_between_paragraphs),
        ("list", rules_block.list_block, _is_list_item),
        ("reference", rules_block.reference, _defines_a_link),
        ("heading", rules_block.heading, _is_heading),
        ("lheading", rules_block.lheading, _can_be_underlined),
    ):
        # A rule that is replaced must be told again which blocks it can end.
        ends = [
            block
            for block in ("paragraph", "reference", "blockquote", "list")
            if rule in ruler.getRules(block)
        ]
        ruler.at(name, _only_where(applies, rule), {"alt": ends})
    parser.core.ruler.push("as_typed", _keep_what_was_typed)
    return parser


def is_read_otherwise_as_commonmark(text: str) -> bool:
    return _COMMONMARK.render(text) != _TYPED.render(text)


def without_escapes(text: str) -> str:
    r"""Return the Markdown with each sign as people see it: `\*` as a star, and `&amp;` as an ampersand."""
    pieces = _CODE.split(text)
    pieces[::2] = map(unescapeAll, pieces[::2])
    return "".join(pieces)


def _only_where(applies: Callable[[StateBlock, int], bool], rule: BlockRule) -> BlockRule:
    return lambda state, line, end, silent: applies(state, line) and rule(state, line, end, silent)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()


def _is_fence(state: StateBlock, line: int) -> bool:
    """A fence must be closed. A lone row of tildes is a row of tildes."""
    fence = _line(state, line)[:3]
    later = range(line + 2, state.lineMax)
    return fence in ("```", "~~~") and any(fence in _line(state, each) for each in later)


def _is_quotation(state: StateBlock, line: int) -> bool:
    """A quotation has words. `>>>>>` and `> 5 kg` are none."""
    quoted = _line(state, line).lstrip("> ")
    is_a_comparison = re.match(r"[=<]|[-+.$€£]?\d(?!\d*\. )", quoted)
    return bool(_LETTER.search(quoted)) and not is_a_comparison


def _is_between_paragraphs(state: StateBlock, line: int) -> bool:
    """A rule divides a text. Stars by themselves are a mask, and underscores a gap to fill."""
    if not _line(state, line).startswith(("-", "*", "_")):
        return False
    before, after = state.src[: state.bMarks[line]], state.src[state.eMarks[line] :]
    return bool(_LETTER.search(before) and _LETTER.search(after))


def _is_list_item(state: StateBlock, line: int) -> bool:
    """A bullet would hide the sign of `- 5 points` or `+ kind`, and a list writes `1)` as `1.`."""
    item = re.fullmatch(r"(-|\*|\d+\.)\s+(.+)", _line(state, line))
    if item is None:
        return False
    is_within_a_list = state.listIndent >= 0
    is_negative = item[1] == "-" and re.match(r"[.$€£]?\d", item[2])
    return is_within_a_list or (bool(_LETTER.search(item[2])) and not is_negative)


def _defines_a_link(state: StateBlock, line: int) -> bool:
    """`[Ann]: Hello` is a line of dialogue, and would vanish."""
    return bool(re.search(r"\]:\s*<?(\w+://|mailto:|picture:)", _line(state, line)))


def _is_heading(state: StateBlock, line: int) -> bool:
    """One `#` may mean "number", as in `# of people` and `# Correct: 3`."""
    typed = _line(state, line)
    words = typed.lstrip("#").strip()
    if not _LETTER.search(words):
        return False
    return typed.startswith("##") or not (words[0].islower() or re.search(r"^[=<>]|[:=]\s*[\d.,?]+$", words))


def _can_be_underlined(state: StateBlock, line: int) -> bool:
    """Under a sum, a row of dashes is part of the sum."""
    return bool(_LETTER.search(_line(state, line)))


def _keep_what_was_typed(state: StateCore) -> None:
    _keep_numbers(state.tokens)
    for block in state.tokens:
        inline = block.children or []
        opened: list[int] = []
        for index, token in enumerate(inline):
            if token.nesting == 1:
                opened.append(index)
            elif token.nesting == -1:
                _show_stray_pair(inline, opened.pop(), index)
            elif token.type == "text":
                token.content = re.sub(r" (?= )", "\N{NO-BREAK SPACE}", token.content)


def _keep_numbers(tokens: list[Token]) -> None:
    """Give each item its typed number where a list skips some. A list that is all `1.` still counts up."""
    lists: list[list[Token]] = []
    for token in tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token)
        elif token.type == "ordered_list_close":
            items = lists.pop()
            steps = {int(second.info) - int(first.info) for first, second in pairwise(items)}
            if steps - {0} and steps != {1}:
                for item in items:
                    item.attrSet("value", int(item.info))


def _show_stray_pair(tokens: list[Token], start: int, end: int) -> None:
    """Turn the signs of an emphasis or a link back into text, if they were not meant as one."""
    opening, closing = tokens[start], tokens[end]
    if opening.type == "link_open":
        address = unquote(str(opening.attrs["href"]))
        if re.search(r"[:/#]|\w\.[a-z]", address):
            return
        signs = "[", f"]({address})"
    else:
        before = next(
            (token for token in reversed(tokens[:start]) if token.content or token.type != "text"), None
        )
        inside = "".join(token.content for token in tokens[start:end])
        if not _is_stray_emphasis(before.content[-1:] if before else "", inside, opening.markup):
            return
        signs = opening.markup, closing.markup
    for token, sign in zip((opening, closing), signs, strict=True):
        token.type, token.tag, token.nesting, token.content, token.attrs = "text", "", 0, sign, {}


def _is_stray_emphasis(before: str, inside: str, sign: str) -> bool:
    """Return whether the signs are those of `3*4*5`, `a*b*c` or `f**k and s**t`, and not of `un**believ**able`."""
    # An underscore is more often a gap, as in _at or ca_. A sign in brackets or quotes is being named.
    if "_" in sign or before + inside[:1] in ("()", "[]", '""', "''", "“”", "‘’"):
        return True
    # Chinese and Japanese have no spaces, so all their emphasis is inside a word.
    follows_a_word = before.isalnum() and unicodedata.east_asian_width(before) != "W"
    if not (follows_a_word or before in (")", "]")):
        # A pattern such as `*+*+*` has nothing to stress, but `**+**` is a bold cross.
        return len(sign) == 1 and set(inside) <= set("*_+-=#<>/\\|.^~ ")
    return len(sign) == 1 or not inside.isalpha()


_COMMONMARK, _TYPED = commonmark(), typed_markdown()
