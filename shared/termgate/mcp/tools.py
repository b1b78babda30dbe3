"""The MCP tools. Each method's signature and docstring form its tool description."""

from typing import Annotated, Any

import msgspec
from pydantic import Field

from termgate.errors import InputError
from termgate.matching import Matcher, check_texts, prompt_block
from termgate.matching.verdict import build_verdict
from termgate.model import MAX_DEFINITION_LENGTH, MAX_TERM_LENGTH
from termgate.termbase import Termbase
from termgate.termbase.lookup import find_concepts, get_translation
from termgate.termbase.projection import project_termbase
from termgate.termbase.views import LanguageRow, MaterializedView, build_language_view

MAX_TEXT_LENGTH = 200_000
MAX_TERMS = 500

Term = Annotated[str, Field(min_length=1, max_length=MAX_TERM_LENGTH)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
Language = Annotated[str, Field(min_length=1, max_length=64, description="The target language, such as de or pt-BR.")]
SourceLanguage = Annotated[
    str,
    Field(
        max_length=64,
        validation_alias="from",
        description="The source text's language: any language of the glossary. The default is its source language.",
    ),
]
ApprovedOnly = Annotated[bool, Field(description="Use only the translations that a person approved.")]


class GlossaryTools:
    def __init__(self, termbase: Termbase, actor: str) -> None:
        self._termbase, self._actor = termbase, actor
        self._views: dict[tuple[str, str], MaterializedView[LanguageRow]] = {}
        self._matchers: dict[tuple[str, str], Matcher] = {}

    def lookup_terms(
        self,
        terms: Annotated[list[Term], Field(min_length=1, max_length=MAX_TERMS, description="In the source language.")],
        language: Annotated[str, Field(max_length=64, description="A target language. The default is all.")] = "",
        source_language: SourceLanguage = "",
        approved_only: ApprovedOnly = False,
    ) -> dict[str, Any]:
        """Look up terms: each one's definition, its translation (`form`), and its admitted and forbidden translations.

        An unknown term has no translations. A term with several senses has a translation for each.
        """
        termbase = self._project_termbase(source_language, approved_only)
        tags = [termbase.resolve_language(language)] if language else termbase.glossary.languages
        results = [
            {"term": term, "translations": [get_translation(concept, tag) for concept in concepts for tag in tags]}
            for term, concepts in find_concepts(termbase, terms).items()
        ]
        return {"results": msgspec.to_builtins(results)}

    def terms_for_text(
        self, text: Text, language: Language, source_language: SourceLanguage = "", approved_only: ApprovedOnly = False
    ) -> dict[str, Any]:
        """Find the glossary's terms in a source text, with their translations. Call it before translating the text."""
        matcher = self._get_matcher(source_language, language, approved_only)
        matches = matcher.match(text)
        first_matches = {match.concept: match for match in matches[::-1]}
        terms = sorted(first_matches.values(), key=lambda match: match.start)
        return {"language": matcher.language, "terms": msgspec.to_builtins(terms), "prompt": prompt_block(matches)}

    def check_translation(
        self,
        source: Text,
        translation: Text,
        language: Language,
        source_language: SourceLanguage = "",
        approved_only: ApprovedOnly = False,
    ) -> dict[str, Any]:
        """Check a translated text for missing and forbidden terms.

        Each finding has a `severity`, the `text` at fault and the `expected` translations, which may be inflected.
        `passed` is false for an error or for `unaligned` text, and null if no term could be checked.
        """
        if not translation.strip():
            raise InputError("The translation is empty.")
        report = check_texts(self._get_matcher(source_language, language, approved_only), source, translation)
        result: dict[str, Any] = msgspec.to_builtins(build_verdict(report))
        return result

    def propose_term(
        self,
        term: Annotated[Term, Field(description="In the source language.")],
        definition: Annotated[str, Field(max_length=MAX_DEFINITION_LENGTH, description="What it means here.")] = "",
        context: Annotated[str, Field(max_length=1000, description="A sentence that uses it.")] = "",
    ) -> dict[str, Any]:
        """Suggest a term that the glossary lacks. It waits in the inbox until a person accepts or dismisses it."""
        from termgate.termbase.term_candidates import propose_candidate

        candidate = propose_candidate(self._termbase, term, definition=definition, context=context, actor=self._actor)
        return {"id": candidate.id, "term": candidate.term, "state": candidate.state}

    def _project_termbase(self, source_language: str, approved_only: bool) -> Termbase:
        self._termbase.reload_glossary()  # Reviewers may edit the glossary during an agent's session.
        return project_termbase(self._termbase, source_language, approved_only)

    def _get_matcher(self, source_language: str, language: str, approved_only: bool) -> Matcher:
        termbase = self._project_termbase(source_language, approved_only)
        tag = termbase.resolve_language(language)
        if (key := (termbase.view_suffix, tag)) not in self._views:
            self._views[key] = build_language_view(termbase, tag)
        rows, matcher = self._views[key].load_rows(save=False), self._matchers.get(key)
        if matcher is None or matcher.rows is not rows:
            matcher = self._matchers[key] = Matcher(rows, termbase.glossary.source, tag, matcher)
        return matcher
