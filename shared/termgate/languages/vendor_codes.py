"""Language codes of Amazon Translate and DeepL. None means that the service does not support the language."""

_AMAZON = frozenset(
    """af am ar az bg bn bs ca cs cy da de el en es et fa fi fr ga gu ha he hi hr ht hu hy id is it ja ka kk kn ko
    lt lv mk ml mn mr ms mt nl no pa pl ps pt ro ru si sk sl so sq sr sv sw ta te th tl tr uk ur uz vi zh""".split()  # noqa: SIM905
)
_DEEPL = frozenset(
    """ace af an ar as ay az ba be bg bho bn br bs ca ceb ckb cs cy da de el en eo es et eu fa fi fr ga gl gn gom gu
    ha he hi hr ht hu hy id ig is it ja jv ka kk kmr ko ky la lb lmo ln lt lv mai mg mi mk ml mn mr ms mt my nb ne nl
    oc om pa pag pam pl prs ps pt qu ro ru sa scn sk sl sq sr st su sv sw ta te tg th tk tl tn tr ts tt uk ur uz vi
    wo xh yi yue zh zu""".split()  # noqa: SIM905
)
# DeepL's table of languages, June 2026.
_DEEPL_GLOSSARIES = frozenset(
    "ar bg cs da de el en es et fi fr he hu id it ja ko lt lv nb nl pl pt ro ru sk sl sv tr uk vi zh".split()  # noqa: SIM905
)


def _parse_tag(tag: str) -> tuple[str, str, bool]:
    """Return the language and region of `tag`, and whether its script is Traditional Chinese."""
    language, *subtags = tag.split("-")
    region = next((part for part in subtags if len(part) == 2 or part.isdigit()), "")
    return language, region, "Hant" in subtags or ("Hans" not in subtags and region in ("TW", "HK", "MO"))


def to_amazon_code(tag: str) -> str | None:
    language, region, is_traditional = _parse_tag(tag)
    match language, region:
        case "zh", _ if is_traditional:
            return "zh-TW"
        case "pt", _ if region not in ("", "BR"):
            return "pt-PT"
        case "es", "MX" | "419":
            return "es-MX"
        case ("fr", "CA") | ("fa", "AF"):
            return f"{language}-{region}"
    language = {"nb": "no", "fil": "tl"}.get(language, language)
    return language if language in _AMAZON else None


def to_deepl_source_code(tag: str) -> str | None:
    """Return DeepL's source language code for `tag`, which has no regional variant."""
    language = _parse_tag(tag)[0]
    language = {"no": "nb", "fil": "tl"}.get(language, language)
    return language.upper() if language in _DEEPL else None


def to_deepl_glossary_code(tag: str) -> str | None:
    """Return DeepL's glossary language code for `tag`, which covers all regional variants."""
    code = (to_deepl_source_code(tag) or "").lower()
    return code if code in _DEEPL_GLOSSARIES else None


def to_deepl_target_code(tag: str) -> str | None:
    language, region, is_traditional = _parse_tag(tag)
    match language:
        case "zh":
            return "ZH-HANT" if is_traditional else "ZH-HANS"
        case "en":
            return "EN-US" if region in ("", "US", "CA") else "EN-GB"
        case "pt":
            return "PT-BR" if region in ("", "BR") else "PT-PT"
        case "es" if region not in ("", "ES"):
            return "ES-419"
        case "fr" | "de" if (language, region) in (("fr", "CA"), ("de", "CH")):
            return f"{language.upper()}-{region}"
    return to_deepl_source_code(tag)
