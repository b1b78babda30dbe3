"""Content signatures, for input that has no informative suffix, such as standard input."""

import re
from collections.abc import Iterable

_LEADING_BOM_OR_SPACE = re.compile(rb"\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff|\s)++")
_COMMENT_LINES = rb"(?:[ \t]*+(?:(?:[#;!]|//|/\*)[^\n]*+)?\n)*+"
_YAML_LINE = rb" *(- +)?[^\s:][^\t\n:]*:( [^\t\n]*)?\n( +[^\s:][^\t\n:]*\n)*"
_SIGNATURES = {
    "RTF": rb"\{\\rtf",
    "PDF": rb"%PDF-",
    "HTML": rb"(?i:<!DOCTYPE html|<(html|table)\b[^<>]*>\s*<)",
    "source code": rb"<\?php\b",
    "a document": rb"@prefix |(?=[^|\t:]*\Z)(?s:.*)\n#{2,6} \w",
    "subtitles": rb"WEBVTT|\d+\n[\d:,]+ --> ",
    "XML": rb"(?i:<(\?xml|!DOCTYPE|!--|martif\b|tbx\b|tmx\b))|<[\w:-]+[^<>]*>\s*<[\w!](?s:.*)</",
    "PO": _COMMENT_LINES + rb'(?:msgid|msgctxt|domain)\s*"',
    "JSON": rb'\{\s*["}]|\[\s*(\[\s*)?[{"]',
    "YAML": rb"%b((---|%%YAML)\s|(- +)?\w[^\t\n:]*:\n%b( +\S|- ))|(%b%b){2,}+\s*\Z"
    % (*[_COMMENT_LINES] * 3, _YAML_LINE),
    "a file of keys and values": rb"(%b(\[[^\n]+\]|[^\s=][^\t\n=]*=[^\t\n]+)\n){2,}+\s*\Z" % _COMMENT_LINES,
}
_XML_ROOT = re.compile(
    rb"(?:<\?.*?\?>\s*+|<!--.*?-->\s*+|<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*+)?>\s*+)*+<(?:\w+:)?(\w+)", re.DOTALL
)


def normalize_prefix(prefix: bytes) -> bytes:
    """Return the first bytes of a file with LF line endings, and with no BOM, leading space or UTF-16 padding."""
    return _LEADING_BOM_OR_SPACE.sub(b"", prefix.replace(b"\0", b"")).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def match_signature(prefix: bytes, file_types: Iterable[str]) -> str:
    """Return the first of `file_types` whose signature matches the normalized `prefix`, or ''."""
    return next((file_type for file_type in file_types if re.match(_SIGNATURES[file_type], prefix + b"\n")), "")


def find_xml_root(prefix: bytes) -> str:
    """Return the local name of the root element in the normalized `prefix`, or ''. The XML need not be well-formed."""
    return root[1].decode() if (root := _XML_ROOT.match(prefix)) else ""
