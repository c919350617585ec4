"""The manual does what it says. support/manual.py says how each kind of block is checked."""

import re
import shutil

import pytest

from support.manual import ROOT, Reader

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FULLY_CHECKED = ("README.md", "tutorial.md", "extending.md")
WITHOUT_PYTORCH = [page for page in PAGES if page.name != "pytorch.md"]
"""tests/models follows the other."""


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("page", WITHOUT_PYTORCH, ids=lambda page: page.name)
def test_a_page_does_what_it_says(page, workshop):
    Reader(page.name in FULLY_CHECKED).follow(page.read_text("utf-8"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in readme] == []


@pytest.mark.parametrize(
    "block",
    [
        "```console\n$ echo one\ntwo\n```",
        "```console\n$ echo one; echo two\none\n```",
        "```console\n$ echo one; false\none\n```",
        "```sh\ntrue\nfalse\n```",
        "```sh\nmake nothing\n```",
        "```python\nprint(1)\n```\n\n```text\n2\n```",
        "```python\n>>> 1 + 1\n3\n```",
        "<!-- from: echo one; echo two -->\n```text\ntwo\none\n```",
        "```text\nunchecked\n```",
    ],
)
def test_a_block_that_is_untrue_is_noticed(block):
    with pytest.raises(AssertionError):
        Reader(is_strict=True).follow(block)
