"""Fixtures that call the commands in this process."""

import io
import sys
from dataclasses import dataclass
from importlib import import_module

import pytest


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def succeeded(self):
        assert (self.status, self.err) == (0, "")
        return self.out

    def failed(self, *fragments, status=1):
        """Every failure is a short message, with no traceback and no dump of the module."""
        assert self.status == status, self.err or self.out
        assert "error: " in self.err.split("\n")[0]
        assert "Traceback" not in self.err and "internal error" not in self.err
        assert len(self.err.splitlines()) <= 16 and len(self.err) < 2500, self.err
        for fragment in fragments:
            assert fragment in self.err
        return self.err


def command(name, capsysbinary, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = import_module(f"ascend_dialect.tools.{name}").main(list(map(str, arguments)))
        except SystemExit as exit:
            status = exit.code
        out, err = capsysbinary.readouterr()
        return Outcome(status, out.decode(errors="replace"), err.decode(errors="replace"))

    return call


@pytest.fixture
def opt(capsysbinary, monkeypatch, tmp_path):
    """`ascend-opt`, called in this process and in an empty directory."""
    return command("opt", capsysbinary, monkeypatch, tmp_path)


@pytest.fixture
def run(capsysbinary, monkeypatch, tmp_path):
    """`ascend-run`, likewise."""
    return command("run", capsysbinary, monkeypatch, tmp_path)


@pytest.fixture
def tune(capsysbinary, monkeypatch, tmp_path):
    """`ascend-tune`, likewise."""
    return command("tune", capsysbinary, monkeypatch, tmp_path)
