import asyncio
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from termgate.mcp.server import build_server
from termgate.model import TermForm
from termgate.termbase import term_candidates
from tests.glossary_factory import add_test_concept, create_glossary


@pytest.fixture
def termbase(sqlite_store):
    termbase = create_glossary(sqlite_store)
    add_test_concept(
        termbase, "folder", {"de": [TermForm("Ordner"), TermForm("Mappe", "forbidden")], "ja": "フォルダー"}
    )
    return termbase


def test_mcp_tools_respond_over_stdio(termbase, tmp_path):
    program = str(Path(sys.executable).with_name("termgate"))
    server = StdioServerParameters(command=program, args=["mcp"], cwd=tmp_path, env=dict(os.environ))
    original_concepts = list(termbase)

    async def run_session():
        async with Client(server) as client:

            async def call_tool(name, **arguments):
                return (await client.call_tool(name, arguments)).structured_content

            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["propose_term"]
            known_result, unknown_result = (await call_tool("lookup_terms", terms=["Folder", "x"]))["results"]
            assert ([t["form"] for t in known_result["translations"]], unknown_result["translations"]) == (
                ["Ordner", "フォルダー"],
                [],
            )
            match_result = await call_tool("terms_for_text", text="Folders in a folder", language="German")
            assert [(term["text"], term["form"]) for term in match_result["terms"]] == [("Folders", "Ordner")]
            check_result = await call_tool(
                "check_translation", source="A folder", translation="Eine Mappe", language="de"
            )
            assert (check_result["passed"], [f["kind"] for f in check_result["findings"]]) == (
                False,
                ["forbidden"],
            )
            assert (await call_tool("propose_term", term="page", definition="A sheet"))["state"] == "waiting"
            assert list(termbase) == original_concepts

            add_test_concept(termbase, "draft", {"de": "Entwurf"})
            assert "Entwurf" in (await call_tool("terms_for_text", text="A draft", language="de"))["prompt"]

    asyncio.run(run_session())
    assert term_candidates.get_candidates(termbase, ["page"])[0].definition == "A sheet"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected_message"),
    [
        ("terms_for_text", {"text": "a", "language": "fr"}, "It has: de, ja"),
        ("terms_for_text", {"text": "a" * 200_001, "language": "de"}, "at most 200000"),
        ("check_translation", {"source": "folder", "translation": " ", "language": "de"}, "empty"),
        ("propose_term", {"term": "folder"}, "already"),
    ],
    ids=["language", "long", "empty", "known"],
)
def test_invalid_input_returns_tool_error_with_message(termbase, tool, arguments, expected_message):
    async def run_session():
        async with Client(build_server(termbase, "agent")) as client:
            return await client.call_tool(tool, arguments)

    result = asyncio.run(run_session())
    assert (result.is_error, expected_message in result.content[0].text) == (True, True)


def test_tools_take_from_and_never_pass_an_unchecked_text(termbase):
    termbase.update_glossary(lambda glossary: glossary.languages.append("fr"))

    async def run_session():
        async with Client(build_server(termbase, "agent")) as client:

            async def check_text(source, translation, language, **options):
                arguments = {"source": source, "translation": translation, "language": language, **options}
                result = await client.call_tool("check_translation", arguments)
                return "error" if result.is_error else result.structured_content["passed"]

            assert await check_text("Ein Ordner", "A folder", "en", **{"from": "de"}) is True
            assert await check_text("A folder", "Ein Ordner", "de", approved_only=True) == "error"
            assert await check_text("Hello", "Hallo", "de") is None
            assert await check_text("A folder", "Un truc", "fr") == "error"

    asyncio.run(run_session())
