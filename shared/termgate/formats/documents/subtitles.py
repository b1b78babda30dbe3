"""Parse SubRip and WebVTT subtitles into one block for each cue."""

import re

from termgate.errors import InputError
from termgate.formats.documents.html import add_escaped_text
from termgate.formats.documents.model import BlockBuilder, TextBlock, check_block_count

_TIMING = re.compile(r"^[ \t]*+(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})[.,](\d{1,3})[ \t]*-->.*", re.MULTILINE)
_CUE_END = re.compile(r"\n[ \t\r]*+(?:\n|\d++[ \t\r]*+\n\Z|\Z)")
_STYLING = re.compile(r"<rt>[^<]*+|</?[a-zA-Z\d][^<>\n]*+>|\{\\[^{}\n]*+\}|\Z")


def parse_subtitles(text: str) -> list[TextBlock]:
    check_block_count(text.count("-->"))
    timings = list(_TIMING.finditer(text))
    if not timings and text.strip().removeprefix("WEBVTT"):
        raise InputError("The file has no subtitle cues: no line such as 00:00:01,000 --> 00:00:02,000.")
    blocks = []
    for number, timing in enumerate(timings, 1):
        limit = timings[number].start() if number < len(timings) else len(text)
        cue_end = _CUE_END.search(text, timing.end(), limit)
        payload = text[timing.end() : cue_end.start() if cue_end else limit].rstrip()
        builder, offset = BlockBuilder(), 0
        for styling in _STYLING.finditer(payload):
            add_escaped_text(builder, payload[offset : styling.start()], timing.end() + offset)
            offset = styling.end()
        end = timing.end() + len(payload)
        for block in builder.build_blocks("cue", (end - len(payload.lstrip()), end)):
            hours, minutes, seconds, fraction = timing.groups("0")
            block.start_seconds = int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
            block.location = f"cue {number}"
            blocks.append(block)
    return blocks
