"""What the pyparsing grammars share: located results and errors that name the line."""

import threading
from typing import Any

import pyparsing as pp

from jaxbn.formats.assembly import fault

C_COMMENT = pp.Regex(r"\xa0+|//.*|/\*(?s:.*?)\*/")
"""Also skips the no-break spaces in text copied from a web page or a PDF."""

# pyparsing finds an action's number of arguments by trial on first use, which threads would garble.
_PARSING = threading.Lock()


def mark(symbol: str) -> pp.ParserElement:
    return pp.Literal(symbol).suppress().set_name(repr(symbol))


def keyword(word: str) -> pp.ParserElement:
    return pp.CaselessKeyword(word).suppress().set_name(repr(word))


def line_number() -> pp.ParserElement:
    """Consumes nothing, and records the line of the next token as `line`."""
    return pp.Empty().set_parse_action(lambda text, at, _: pp.lineno(at, text))("line")


def parse_whole(grammar: pp.ParserElement, text: str) -> pp.ParseResults:
    with _PARSING:
        return grammar.parse_with_tabs().parse_string(text, parse_all=True)


def parse(grammar: pp.ParserElement, text: str, language: str) -> Any:
    try:
        return parse_whole(grammar, text)
    except pp.ParseBaseException as error:
        expected = error.msg.removeprefix("Expected ")
        rest = text[error.loc :].split(maxsplit=1)
        if not rest:
            message = f"the file ends where {expected} should follow. Is it cut short?"
            raise fault(text.rstrip().count("\n") + 1, message) from None
        message = f"expected {expected} but found {rest[0][:40]!r}. Is this valid {language}?"
        raise fault(error.lineno, message) from None


def undirected_message(first: str, second: str) -> str:
    return f"the edge between {first!r} and {second!r} is not a plain arrow. Give it a direction."
