import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import reference

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read_without_code_blocks(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def test_command_reference_matches_cli_help():
    assert reference.REFERENCE_PATH.read_text(encoding="utf-8") == reference.render_reference(), "run `make reference`"


def test_tutorial_commands_produce_documented_output(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    git = {f"GIT_{role}_{field}": "test" for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}
    environment, output = os.environ | git | {"PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}, ""
    for kind, text in CODE_BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")):
        if kind == "sh":
            result = subprocess.run(
                ["bash", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert result.returncode == 0, f"{text}\n{result.stdout}{result.stderr}"
            output = result.stdout
        else:
            assert [line for line in text.splitlines() if line not in output] == [], output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_links_and_paths_exist(page):
    def extract_anchors(target):
        headings = re.findall(r"^#+ (.*)", read_without_code_blocks(target), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken_links = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_without_code_blocks(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in extract_anchors(target)):
            broken_links.append(f"{name}#{anchor}")
    referenced_paths = re.findall(
        r"`((?:shared|tests|benchmarks|infra|functions)/[\w/.-]*)`", read_without_code_blocks(page)
    )
    assert broken_links + [name for name in referenced_paths if not (ROOT / name).exists()] == []


def test_architecture_doc_lists_all_packages():
    referenced_paths = set(re.findall(r"`([\w/.]+)`", read_without_code_blocks(ROOT / "docs" / "architecture.md")))
    source = ROOT / "shared" / "termgate"
    assert {f"{path.parent.name}/" for path in source.glob("*/__init__.py")} <= referenced_paths
    assert [
        name
        for name in referenced_paths
        if name.endswith(".py") and not any((p / name).exists() for p in (source, ROOT))
    ] == []
