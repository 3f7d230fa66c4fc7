"""Files whose texts need no column: web pages, XML, PDF, Word, RTF, treebanks, mail, subtitles."""

import re
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

from biglove.errors import explained, require
from biglove.readers.conllu import conllu_sentences
from biglove.readers.decoding import Decoder, decoder_for, marked_encoding
from biglove.readers.files import LARGEST_RECORD, Input, open_zip
from biglove.readers.mail import mail_bodies
from biglove.readers.subtitles import spoken_sentences
from biglove.readers.web_pages import html_paragraphs
from biglove.readers.word import word_paragraphs
from biglove.readers.xml_text import parse_xml, xml_paragraphs
from biglove.settings import Document, ReadingOptions

_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
_OTHER_CHARSET = re.compile(rb"""(?i)<meta[^>]*charset\s*=[\s"']*+(?!utf-?8)""")


class Format(NamedTuple):
    read: Callable[[Input, ReadingOptions], Iterable[str]]
    # What each of its texts is.
    unit: str = "paragraph"
    # Its texts are unrelated, like the rows of a table.
    is_collection: bool = False


def paragraphs(source: Input, kind: str, options: ReadingOptions) -> Iterator[str]:
    """Yield each text on one line. An empty page or message is kept, as it has a number."""
    read, unit, _ = PARAGRAPHS[kind]
    has_text = False
    # Each library raises errors of its own kind.
    with explained(f"{source.name}: cannot be read as {kind}", Exception):
        for text in read(source, options):
            if (line := " ".join(text.split())) or unit != "paragraph":
                has_text |= bool(line)
                yield line
    if not has_text:
        source.note("holds no text" + ". A scan needs OCR first." * (kind == "PDF"))


def numbered_texts(
    source: Input, kind: str, options: ReadingOptions, document: Document
) -> Iterable[tuple[int, str]]:
    """The texts from number 1, or else the whole file as number 0, with a line for each of them."""
    texts = paragraphs(source, kind, options)
    if document == "file" or (document == "auto" and not PARAGRAPHS[kind].is_collection):
        return [(0, "\n".join(texts))]
    return enumerate(texts, 1)


def _text(source: Input, decoder: Decoder) -> str:
    return decoder.text(source.holding(BytesIO(source.whole(LARGEST_RECORD))))


def _markup(source: Input, options: ReadingOptions) -> str:
    """Python decodes it, since expat knows no encodings such as Shift JIS."""
    declared = _XML_ENCODING.match(source.head)
    encoding = options.encoding or (declared[1].decode() if declared else "utf-8")
    return _text(source, Decoder(encoding, options.on_error))


def _html(source: Input, options: ReadingOptions) -> Iterable[str]:
    # The web has its own meanings for names such as latin1, which the parser knows.
    is_known = options.encoding or marked_encoding(source.head)
    if not is_known and _OTHER_CHARSET.search(source.head, 0, 1024):
        return html_paragraphs(source.whole(LARGEST_RECORD), declares_encoding=True)
    return html_paragraphs(_markup(source, options).encode())


def _xml(source: Input, options: ReadingOptions) -> Iterable[str]:
    return xml_paragraphs(parse_xml(_markup(source, options)))


def _pdf(source: Input, _: ReadingOptions) -> Iterator[str]:
    with require("pypdfium2", "documents").PdfDocument(source.with_seeking()) as pages:
        for page in pages:
            # PDFium puts this for a hyphen that breaks a word at the end of a line.
            yield page.get_textpage().get_text_range().replace("\ufffe", "")


def _word(source: Input, _: ReadingOptions) -> Iterable[str]:
    return word_paragraphs(open_zip(source))


def _rtf(source: Input, _: ReadingOptions) -> Iterable[str]:
    from striprtf.striprtf import rtf_to_text

    return str(rtf_to_text(_text(source, Decoder("cp1252")))).split("\n")


def _subtitles(source: Input, options: ReadingOptions) -> Iterable[str]:
    return spoken_sentences(_text(source, decoder_for(options)))


PARAGRAPHS = {
    "HTML": Format(_html),
    "XML": Format(_xml),
    # A PDF has lines but no paragraphs.
    "PDF": Format(_pdf, "page"),
    "Word": Format(_word),
    "RTF": Format(_rtf),
    "subtitles": Format(_subtitles),
    "CoNLL-U": Format(conllu_sentences, "sentence", is_collection=True),
    "mail": Format(mail_bodies, "message", is_collection=True),
}
