import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from termgate.formats.parsers.trees import LocatedString, TreeSyntaxError, parse_json, parse_yaml_documents

TEXTS = st.text('a/*,]}"\\ \n:#ü', max_size=8)
TREES = st.recursive(TEXTS, lambda children: st.lists(children) | st.dictionaries(TEXTS, children), max_leaves=8)


def to_builtin(node):
    if isinstance(node, tuple):
        return {key: to_builtin(value) for key, value in node}
    return [to_builtin(item) for item in node] if isinstance(node, list) else node


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(TEXTS, TREES))
def test_both_parsers_return_the_serialized_tree(tree):
    assert to_builtin(parse_json(json.dumps(tree, indent=1))) == tree
    assert to_builtin(parse_yaml_documents(yaml.safe_dump(tree))) == [tree]


def test_json_comments_and_trailing_commas_preserve_line_numbers():
    tree = parse_json('{/* "x": "y",\n*/ "a": "//b", // c\n"d": [\n"e", /* f */ ], // g\n}')
    assert to_builtin(tree) == {"a": "//b", "d": ["e"]}
    assert (tree[0][1].line, tree[1][0].line, tree[1][1][0].line) == (2, 3, 4)


def test_only_text_values_are_located():
    for values in (parse_json('["true", true, 1.50, null]'), *parse_yaml_documents("- 'true'\n- true\n- :sym\n- ~")):
        assert [type(value) for value in values] == [LocatedString, str, str, type(None)]


def test_yaml_aliases_and_merge_keys_are_resolved():
    text = "a: &x {k: one, m: two}\nb: *x\nc:\n  m: three\n  <<: [*x, {k: four, n: five}]\n"
    assert to_builtin(parse_yaml_documents(text)) == [yaml.safe_load(text)]


def test_yaml_keys_are_text():
    assert to_builtin(parse_yaml_documents("no: a\nnull: b\ntrue: c")) == [{"no": "a", "null": "b", "true": "c"}]


@pytest.mark.parametrize(
    ("text", "error_pattern"),
    [
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases expand"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60)), "nested over 50"),
        ("[" * 60 + "]" * 60, "nested over 50"),
        ("a: &x [*x]", "no complete anchor"),
        ("? [a]\n: b", "Only text keys"),
    ],
    ids=range(5),
)
def test_unsupported_yaml_raises_syntax_error(text, error_pattern):
    with pytest.raises(TreeSyntaxError, match=error_pattern):
        parse_yaml_documents(text)
