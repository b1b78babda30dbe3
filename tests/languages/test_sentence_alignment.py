"""Sentence splitting and alignment."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termgate.languages.alignment_scoring import AlignmentUnit, PairScorer
from termgate.languages.sentence_alignment import align_sentences
from termgate.languages.sentences import split_sentences

ENGLISH = [
    "The pump delivers 40 litres per minute. Never run it dry.",
    "Before any maintenance, disconnect the motor from the mains and wait until the housing has cooled down.",
    "Replace the filter every 200 hours. A blocked filter reduces the pressure and can damage the impeller.",
    "Store it indoors.",
    "The warranty lasts 24 months. It does not cover seals, hoses or damage that is caused by frost. Keep the receipt.",
    "Call our service team on 0800 123 if the display shows the code E7.",
]
TRANSLATIONS = {
    "de": [
        "Die Pumpe fördert 40 Liter pro Minute. Nie trocken laufen lassen.",
        "Trennen Sie vor jeder Wartung den Motor vom Netz. Warten Sie, bis das Gehäuse abgekühlt ist.",
        "Ersetzen Sie den Filter alle 200 Stunden. Ein verstopfter Filter senkt den Druck und schadet dem Laufrad.",
        "Drinnen lagern.",
        "Die Garantie gilt 24 Monate. Sie deckt weder Dichtungen noch Schläuche oder Frostschäden ab. Beleg aufheben.",
        "Rufen Sie unser Serviceteam unter 0800 123 an, wenn das Display den Code E7 zeigt.",
    ],
    "zh": [
        "水泵每分钟输送40升。切勿空转。",
        "进行任何维护之前，请断开电机电源，并等待外壳完全冷却。",
        "每200小时更换一次滤芯。滤芯堵塞会降低压力，并可能损坏叶轮。",
        "存放于室内。",
        "保修期为24个月。保修不包括密封件、软管或霜冻造成的损坏。请保留收据。",
        "如果显示屏显示代码E7，请拨打0800 123联系服务团队。",
    ],
    "ja": [
        "ポンプは毎分４０リットルを送ります。空運転は禁止です。",
        "保守作業の前に、モーターの電源を切り、ハウジングが冷えるまでお待ちください。",
        "フィルターは200時間ごとに交換します。フィルターが詰まると圧力が下がり、羽根車を傷めます。",
        "屋内で保管。",
        "保証は24か月です。シール、ホース、凍結による損傷は対象外です。領収書は保管。",
        "表示部にコードE7が出たら、0800 123のサービス窓口にお電話ください。",
    ],
    "th": [
        "ปั๊มจ่ายน้ำได้ 40 ลิตรต่อนาที ห้ามเดินเครื่องตัวเปล่า",
        "ก่อนการบำรุงรักษาทุกครั้ง ให้ถอดมอเตอร์ออกจากแหล่งจ่ายไฟ และรอจนกว่าตัวเรือนจะเย็นลง",
        "เปลี่ยนไส้กรองทุก 200 ชั่วโมง ไส้กรองที่อุดตันจะลดแรงดัน และอาจทำให้ใบพัดเสียหายได้",
        "เก็บไว้ในอาคาร",
        "การรับประกันมีอายุ 24 เดือน ไม่ครอบคลุมซีล สายยาง หรือความเสียหายจากน้ำค้างแข็ง โปรดเก็บใบเสร็จไว้",
        "โทรหาทีมบริการที่ 0800 123 หากหน้าจอแสดงรหัส E7",
    ],
}


def build_units(paragraphs):
    """Return the units of `paragraphs`, and the paragraph index of each."""
    ranges = [(index, *span) for index, text in enumerate(paragraphs) for span in split_sentences(text)]
    units = [AlignmentUnit(paragraphs[index][start:end], not start) for index, start, end in ranges]
    return units, [index for index, _, _ in ranges]


def align_paragraphs(source_paragraphs, target_paragraphs):
    (sources, source_indexes), (targets, target_indexes) = map(build_units, (source_paragraphs, target_paragraphs))
    return {
        (source_indexes[row], target_indexes[column])
        for rows, columns in align_sentences(sources, targets)
        for row in rows
        for column in columns
    }


@pytest.mark.parametrize(
    ("text", "expected_sentences"),
    [
        ("Ask Dr. Weber, e.g. On 3. Mai. Then\nrest. ", ["Ask Dr. Weber, e.g. On 3. Mai.", "Then\nrest."]),
        ("It is a vaccine. mRNA lasts approx. one day.", ["It is a vaccine.", "mRNA lasts approx. one day."]),
        ("😀 Run `a? B`. Stop!", ["😀 Run `a? B`.", "Stop!"]),
        ("止める。「開く」を押す。", ["止める。", "「開く」を押す。"]),
        ("रुकिए। चलिए।", ["रुकिए।", "चलिए।"]),
        (" \ud800. ", ["\ud800."]),
    ],
    ids=range(6),
)
def test_split_sentences(text, expected_sentences):
    assert [text[start:end] for start, end in split_sentences(text)] == expected_sentences


@pytest.mark.parametrize("language", TRANSLATIONS)
@pytest.mark.parametrize(
    "order", [[0, 1, 2, 3, 4, 5], [0, 2, 3, 4, 5], [0, 1, 2, 3, 5], [5, 0, 1, 2, 3, 4], [0, 1, 4, 3, 2, 5]], ids=str
)
def test_omitted_and_reordered_paragraphs(language, order):
    pairs = align_paragraphs(ENGLISH, [TRANSLATIONS[language][index] for index in order])
    expected_pairs = {(index, position) for position, index in enumerate(order)}
    assert pairs <= expected_pairs
    assert {index for index, _ in expected_pairs - pairs} <= {1, 3}  # These have no numbers.


@pytest.mark.parametrize("language", TRANSLATIONS)
@pytest.mark.parametrize("omitted_index", range(6))
def test_each_paragraph_can_be_omitted(language, omitted_index):
    indexes = [index for index in range(6) if index != omitted_index]
    sources, targets = ENGLISH, [TRANSLATIONS[language][index] for index in indexes]
    assert align_paragraphs(sources, targets) == set(zip(indexes, range(5), strict=True))


def test_added_and_joined_paragraphs():
    german = TRANSLATIONS["de"]
    targets = [german[0], "Diese Übersetzung ist unverbindlich.", german[1], " ".join(german[2:5]), german[5]]
    assert align_paragraphs(ENGLISH, targets) == {(0, 0), (1, 2), (2, 3), (3, 3), (4, 3), (5, 4)}


def test_label_between_pairs_is_paired_despite_its_length():
    sources, targets = [ENGLISH[0], "FAQ", ENGLISH[2]], TRANSLATIONS["de"][:3]
    targets[1] = "Antworten auf häufig gestellte Fragen"
    assert align_paragraphs(sources, targets) == {(0, 0), (1, 1), (2, 2)}


def test_keys_decide_between_sentences_of_equal_length():
    sources = [AlignmentUnit("aaaa bbbb cccc.", keys=frozenset([key])) for key in "wxyz"]
    targets = [AlignmentUnit("dddd eeee ffff.", keys=frozenset([key])) for key in "wyz"]
    assert [(rows.start, columns.start) for rows, columns in align_sentences(sources, targets)] == [
        (0, 0),
        (2, 1),
        (3, 2),
    ]


def generate_paragraphs(count, seed, letters):
    generator = random.Random(seed)
    return [" ".join(generator.choices(letters, k=generator.randint(8, 90))).capitalize() + "." for _ in range(count)]


def test_unrelated_texts_are_mostly_unaligned():
    assert len(align_paragraphs(generate_paragraphs(60, 1, "abc"), generate_paragraphs(60, 2, "xyz"))) < 20


def test_work_is_linear_without_any_shared_word(monkeypatch):
    call_counts, score_pair = [], PairScorer.score_pair

    def count_call(*arguments):
        call_counts[-1] += 1
        return score_pair(*arguments)

    monkeypatch.setattr(PairScorer, "score_pair", count_call)
    monkeypatch.setattr("termgate.languages.sentence_alignment._MAX_SEARCH_CELLS", 0)
    for count in (150, 600):
        call_counts.append(0)
        pairs = align_paragraphs(generate_paragraphs(count, 1, "abc"), generate_paragraphs(count, 1, "xyz"))
        assert pairs == {(index, index) for index in range(count)}
    assert call_counts[1] < 5 * call_counts[0]


UNITS = st.lists(st.builds(AlignmentUnit, st.text("ab 12弁.", min_size=1, max_size=40), st.booleans()), max_size=15)


@given(UNITS, UNITS)
def test_each_unit_is_in_at_most_one_pair(sources, targets):
    pairs = align_sentences(sources, targets)
    for side, units in enumerate((sources, targets)):
        indexes = [index for pair in pairs for index in pair[side]]
        assert sorted(indexes) == sorted(set(indexes) & set(range(len(units))))
