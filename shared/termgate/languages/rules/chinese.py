"""Chinese."""

from collections.abc import Callable
from functools import cache
from typing import override

from termgate.languages.rules.base import UninflectedRules
from termgate.languages.word_lists import parse_word_set


@cache
def get_chinese_converter(conversion: str) -> Callable[[str], str]:
    """Return the OpenCC converter named `conversion`."""
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC(conversion).convert
    return convert


class Chinese(UninflectedRules):
    noun_markers = parse_word_set("的 是 中 和")
    function_words = parse_word_set(
        "很 更 如下 所示 如下所示 接下来 正在 非常 里 参见 能够 也可以 用于 中的 下面 上面"
        " 过来 起来 使用 进行 提供 需要"
    )
    general_words = parse_word_set(
        "办法 部分 不同 方法 方式 方面 工作 功能 过程 基本 简单 结果 可能 例子 目的 内容 情况"
        " 人们 时候 时间 事情 特定 通常 问题 相关 相同 信息 一般 一种 原因 重要 主要 状态 作用"
        " 东西 地方 特别 实际 所有 很多 许多 大多数"
    )
    or_conjunction = "或"
    has_contextual_variants = True
    conjunctions = frozenset({"和", "或", "与", "及"})
    meaning_prefixes = {
        "non": "(?<![除是并並])非",
        "negation": "[不无無未]",
        "anti": "(?<![抵对對])抗",
        "under": "[亚亞]",
        "other": "副",
    }
    meaning_cues = {"non": "[不无無没沒]", "negation": "[没沒非勿别別]|失[败敗]"}

    @override
    def normalize_variants(self, text: str, language: str) -> str:
        # Simplifying a Traditional text would merge 髮 (hair) with 發 (to send).
        if "Hant" in language:
            return get_chinese_converter("t2tw")(text).replace("臺", "台")
        return get_chinese_converter("t2s")(text)
