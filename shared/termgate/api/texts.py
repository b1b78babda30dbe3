"""Route handlers for term matching and translation checks."""

from typing import Annotated

import msgspec
from msgspec import Meta

from termgate.api.protocol import LanguagePairRequest, check_response_size
from termgate.api.reader import CachingGlossaryReader, LanguageCache
from termgate.matching import (
    Alignment,
    Matcher,
    TermMatch,
    TranslationSegment,
    check_segments,
    check_texts,
    prompt_block,
)
from termgate.matching.matcher import flatten_matches
from termgate.matching.segment_check import require_translations
from termgate.matching.verdict import CheckVerdict, build_verdict

MAX_TEXT_LENGTH = 200_000
MAX_SEGMENTS = 5_000

Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]


class MatchRequest(LanguagePairRequest):
    text: Annotated[Text, Meta(examples=["A bruise may form."])]
    prompt: Annotated[bool, Meta(description="Also return the matches as a block for a translation prompt.")] = False


class CheckRequest(LanguagePairRequest):
    source: Text
    target: Text
    align: Annotated[Alignment, Meta(description="Which parts of the two texts translate each other.")] = "auto"


class SegmentsRequest(LanguagePairRequest):
    segments: Annotated[list[TranslationSegment], Meta(max_length=MAX_SEGMENTS)]


class MatchResponse(msgspec.Struct):
    language: str
    matches: list[TermMatch]
    prompt: str | None


def match_text(reader: CachingGlossaryReader, request: MatchRequest) -> MatchResponse:
    """Find the glossary's terms in a text. Offsets count code points, not UTF-16 units or bytes."""
    matcher = _get_matcher(reader, request)
    matches = matcher.match(request.text)
    # Each match repeats its definition, so encoding before this check could exceed the Lambda's memory limit.
    check_response_size(sum(len(match.definition) for match in flatten_matches(matches)))
    return MatchResponse(matcher.language, matches, prompt_block(matches) if request.prompt else None)


def check_translation(reader: CachingGlossaryReader, request: CheckRequest) -> CheckVerdict:
    """Check a translation for missing and forbidden terms. Findings come with a 200."""
    return build_verdict(check_texts(_get_matcher(reader, request), request.source, request.target, request.align))


def check_many(reader: CachingGlossaryReader, request: SegmentsRequest) -> CheckVerdict:
    """Check segments that are already paired. Offsets are within a segment; one with no id is named by its index."""
    for index, segment in enumerate(request.segments):
        segment.id = segment.id or str(index)
    require_translations(matcher := _get_matcher(reader, request))
    return build_verdict(check_segments(matcher, request.segments))


def _get_matcher(reader: CachingGlossaryReader, request: LanguagePairRequest) -> Matcher:
    return reader.get_language_cache(request, reader.max_age).get_derived_value(_build_matcher)


def _build_matcher(language_cache: LanguageCache, previous: Matcher | None) -> Matcher:
    return Matcher(language_cache.rows, language_cache.termbase.glossary.source, language_cache.tag, previous)
