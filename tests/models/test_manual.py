"""The parts of the manual that need PyTorch."""

from support.manual import ROOT, Reader


def test_the_page_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Reader(is_strict=True).follow((ROOT / "docs/pytorch.md").read_text("utf-8"))
