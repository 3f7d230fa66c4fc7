"""The paragraphs of any XML. The names of elements are those of TEI, JATS, ALTO and PAGE."""

import re
from html.entities import html5
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from biglove.readers.hyphenation import SIGNS, dehyphenated

_DEEPEST = 256

_WORDS = {"w", "tok", "token", "String"}
# These follow one another without a space, even where no text lies between them.
_STYLES = {
    "hi", "emph", "em", "i", "b", "u", "italic", "bold", "underline", "sc", "sub", "sup", "span",
    "g", "c", "pc", "add", "choice", "ex", "supplied", "unclear",
}  # fmt: skip
_PARAGRAPHS = {"p", "ab", "l", "head", "tr", "TextBlock", "TextRegion"}
_ASIDES = {"note", "fn", "footnote"}
_LINE_BREAKS = {"lb", "pb", "cb", "br", "break", "TextLine"}
_GAPS = {"s", "space", "tab", "ref", "xref", "item", "cell", "td", "th", "label", "stage"}
# Metadata, running heads, deletions, bibliographies and pronunciations.
_UNSEEN = {"fileDesc", "encodingDesc", "revisionDesc", "fw", "del", "ref-list", "tex-math"}
_UNSEEN_WITHIN = {
    ("alto", "Description"), ("String", "ALTERNATIVE"), ("PcGts", "Metadata"), ("gap", "desc"),
    ("ruby", "rt"), ("ruby", "rp"),
}  # fmt: skip
# Where two children give the same words, the first is left out for the second.
_PREFERRED = {
    ("choice", "sic"): "corr",
    ("choice", "abbr"): "expan",
    ("choice", "orig"): "reg",
    ("app", "rdg"): "lem",
    ("Word", "Glyph"): "TextEquiv",
    ("TextLine", "Word"): "TextEquiv",
    ("TextRegion", "TextEquiv"): "TextLine",
}

# XML cannot hold these characters. They mark the edge of a paragraph, the end of a line, the same
# inside a word, and the lack of a space between two tokens.
_EDGE, _LINE, _INNER_LINE, _JOIN = "\1\2\3\4"
_BREAKS = re.compile(f"(?<! ) *+[{_LINE}{_INNER_LINE}{_JOIN}][ {_LINE}{_INNER_LINE}{_JOIN}]*")


def parse_xml(data: bytes | str) -> Element:
    """Tags lose their prefixes. Raises `ExpatError` or `ValueError`."""
    # ElementTree's own parser does not tell if a DOCTYPE only names a DTD, which is never fetched.
    parser, tree = expat.ParserCreate(), TreeBuilder()
    opened: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(opened) == _DEEPEST:
            line = parser.CurrentLineNumber
            raise ValueError(f"its elements are nested over {_DEEPEST} deep: line {line}")
        opened.append(name.rpartition(":")[2])
        tree.start(opened[-1], attributes)

    def doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
        if declares:
            raise ValueError("its DOCTYPE holds declarations. XML entities are never expanded.")

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: tree.end(opened.pop())
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = tree.data, doctype
    parser.SkippedEntityHandler = lambda name, _: tree.data(html5.get(f"{name};", " "))
    parser.Parse(data, True)
    return tree.close()


def xml_paragraphs(root: Element) -> list[str]:
    pieces: list[str] = []
    _add_text(root, False, pieces, [])
    text = _BREAKS.sub(_line_break, " ".join("".join(pieces).split()))
    return dehyphenated(text.replace(_EDGE, "\n\n").encode()).decode().split("\n\n")


def _line_break(found: re.Match[str]) -> str:
    """After a hyphen a line feed stays, so that `dehyphenated` decides if the hyphen does."""
    follows_hyphen = found.string[found.start() - 1] in SIGNS
    if _JOIN in found[0] or (_INNER_LINE in found[0] and not follows_hyphen):
        return ""
    return "\n"


def _add_text(element: Element, is_inline: bool, pieces: list[str], asides: list[str]) -> None:
    """A tag inside a paragraph divides no word. The paragraph's notes are put after it."""
    name = element.tag
    if is_inline and name in _ASIDES:
        pieces.append(" ")
        pieces, is_inline = asides, False
    is_block = not is_inline or name in _PARAGRAPHS
    before, after = (_EDGE, _EDGE) if is_block else _margins(element)
    inner_asides = [] if is_block else asides
    holds_text, follows_field = is_inline or _is_paragraph(element), False
    pieces += before, element.text or ""
    if name == "String" and "CONTENT" in element.attrib:
        pieces[-1] = element.attrib["CONTENT"]
    unseen = _unseen_children(element) if len(element) else ()
    for child in element:
        if child.tag not in unseen:
            # Fields such as a surname and a given name often have nothing between them.
            if child.text or len(child):
                is_field = child.tag not in _STYLES
                pieces.append(" " * (is_field and follows_field))
                follows_field = is_field
            _add_text(child, holds_text, pieces, inner_asides)
        if child.tail:
            pieces.append(child.tail)
            follows_field = False
    pieces.append(after)
    if is_block:
        pieces += inner_asides


def _is_paragraph(element: Element) -> bool:
    return (
        element.tag in _PARAGRAPHS
        or element.tag == "s"
        or any(child.tag in _WORDS or (child.tail or "").strip() for child in element)
        or bool((element.text or "").strip())
    )


def _unseen_children(element: Element) -> set[str]:
    def is_unseen(name: str) -> bool:
        if preferred := _PREFERRED.get((element.tag, name)):
            texts = (text for other in element.findall(preferred) for text in other.itertext())
            return any(map(str.strip, texts))
        return name in _UNSEEN or (element.tag, name) in _UNSEEN_WITHIN

    return {*filter(is_unseen, {child.tag for child in element})}


def _margins(element: Element) -> tuple[str, str]:
    name, join = element.tag, element.get("join")
    if name == "HYP" or element.get("break") == "no":
        return _INNER_LINE, ""
    if name in _LINE_BREAKS:
        return _LINE, ""
    before = _JOIN if join in ("left", "both") else " " * (name in _WORDS or name in _GAPS)
    return before, _JOIN if join in ("right", "both") else " " * (name in _GAPS)
