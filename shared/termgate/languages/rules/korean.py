"""Korean. Hangul word boundaries apply by script, and are in `word_boundaries`."""

import re
import unicodedata
from functools import lru_cache

from termgate.languages.rules.base import UninflectedRules
from termgate.languages.word_lists import parse_word_set

# Function words are suffixes, so two of the lists are patterns.
KOREAN_WITH_PARTICLE = (
    r"(.+?)들?(?:(?:으로|로|에서|에게|에|부터|까지|처럼|보다|마다|과|와)(?:는|은|도|만|의|서|써)?|이나|이란|이라는|이며|이고|이다|입니다"
    r"|[은는이가을를의도만])"
)
KOREAN_PREDICATE = (
    r".*(?:[다요며면게]|시오|하기|[하되있없않받][고는여어지기도을은](?:록)?|[했됐았었였겠습합됩].*|[해돼어아]서|하거나|적인|적으로|[어아해]야)"
    r"|.{2,}[한할된될해]|[있없않].*|.*[하되][지기므]로?"
)
KOREAN_SUFFIXES = parse_word_set("들 하 되")
"""Suffixes that pluralize or verbalize a noun."""
KOREAN_UNAMBIGUOUS_PARTICLES = parse_word_set("을 를 은 는 에 와")
"""One-syllable particles that are unlikely to be the end of a noun."""
KOREAN_CLAUSE_PARTICLES = parse_word_set("을 를 은 는")
"""Topic and object markers. No term spans one."""
_KOREAN_VERB = re.compile("[가-힣]+[기다]")
_CONTRACTED = str.maketrans("\u1169\u116e\u1173\u1175", "\u116a\u116f\u1165\u1167")
"""A stem's last vowel contracts with that of an ending: 바꾸 and 어 become 바꿔."""
_N, _L, _P, _SS = "\u11ab\u11af\u11b8\u11bb"
_BOUND_NOUN = "(?= ?(?:[수때것중후]|경우))"
_CONNECTIVE = "[고지게거겠면며려]|도록"


class Korean(UninflectedRules):
    function_words = parse_word_set(
        "수 것 안 때 중 후 전 등 및 새 각 번째 여기 여기서 하지 있지 모든 또는 현재 새로운"
        " 다른 같은 위한 대한 경우 다시 그것 때문 아래 본 대해 통해 여러 들어"
    )
    general_words = parse_word_set(
        "가능 결과 내용 다음 대부분 목적 문제 방법 방식 부분 사람 사용 상태 상황 시간 예 이유"
        " 이상 이전 일반 일부 정도 정보 필요"
    )
    or_conjunction = " 또는 "
    has_attached_particles = True


@lru_cache(maxsize=1 << 12)
def compile_korean_conjugation_pattern(word: str) -> re.Pattern[str] | None:
    """Return a pattern for the conjugations of `word`: 보낼, 보냈습니다 or 보내세요 for the label 보내기.

    Many nouns also end in 기, so only endings that no noun takes are matched: 편집을 is not from 편집기.
    """
    if not _KOREAN_VERB.fullmatch(word):
        return None
    head, last = word[:-2], word[-2]
    letters = unicodedata.normalize("NFD", last)
    start, final = letters[:2], letters[2:]
    alternatives = [f"{last}(?:[아어았었습]|으(?!로)|{_CONNECTIVE}|[은을는]{_BOUND_NOUN})"]
    if final in ("", _L):
        contracted, modifier_boundary = start.translate(_CONTRACTED), r"\b" if head else _BOUND_NOUN
        alternatives += [
            f"{start}(?:[시세십]|는{modifier_boundary})",
            f"{start}{_P}[니시]",
            f"(?:{start}{_N}|{start}{_L}){modifier_boundary}",
        ]
        alternatives += [] if final else [f"{contracted}{_SS}", f"{contracted} ?[서야주요]"]
    return re.compile(unicodedata.normalize("NFC", f"(?<![가-힣]){head}(?:{'|'.join(alternatives)})"))
