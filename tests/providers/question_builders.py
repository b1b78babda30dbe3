from termgate.model import Glossary
from termgate.providers.base import GenerationQuery, PromptConcept

GLOSSARY = Glossary("clinic", "en", ["de", "ja"], domain="skin clinics", style={"ja": "Katakana for peel."})


def build_generation_queries(count, languages=("de", "ja")):
    return [
        GenerationQuery(PromptConcept(f"c{n}", f"term {n}"), language) for n in range(count) for language in languages
    ]


def has_expected_answers(questions, reply):
    """Return whether every answer in `reply` is the fake's default answer to its question."""
    expected = [f"{question.subject.term}-{question.language[:2]}" for question in questions]
    return all(answer.text == expected[n] for n, answer in reply.answers.items())
