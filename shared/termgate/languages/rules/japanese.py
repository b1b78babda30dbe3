"""Japanese. Katakana word boundaries apply by script, and are in `word_boundaries`."""

from termgate.languages.rules.base import UninflectedRules
from termgate.languages.word_lists import parse_word_set

JAPANESE_PARTICLES = parse_word_set("の に で と へ を が は")
JAPANESE_CLAUSE_PARTICLES = parse_word_set("を が は")
"""Subject and object markers. No term spans one."""


class Japanese(UninflectedRules):
    noun_markers = parse_word_set("は が を の と や")
    function_words = parse_word_set("中 内 番目 せん ません ありません ください いくつか いくつ 場合 等 例えば")
    general_words = parse_word_set(
        "一部 一般 以下 以上 以前 以外 意味 可能 完全 簡単 基本 結果 現在 最初 最後 最近 作業"
        " 自分 時間 実際 種類 重要 詳細 使用 状況 状態 情報 説明 多く 通常 程度 適切 同様 特定"
        " 内容 必要 部分 複数 方法 目的 問題 理由 利用 例 様々 提供 用意 注意 存在 対象 対応"
        " 関連"
    )
    or_conjunction = "または"
    non_noun_pattern = "[ぁ-ゖ]+|.*的"
    conjunctions = frozenset({"と", "や"})
    meaning_prefixes = {
        "non": "非|ノン",
        "negation": "[不無未]",
        "anti": "[抗反逆]",
        "over": "(?<![一-鿿])[過超]",
        "under": "亜|サブ",
        "other": "[副準偽]",
    }
    meaning_cues = {"non": "な[いくし]", "negation": "な[いくし]|ません|ず|失敗"}
