"""Runs the commands and the code blocks of the manual, and checks the output that it shows.

The blocks of a page run in order, in one directory that holds a copy of examples/.

    console   each `$ command` runs, and the lines below it are its output; `...` matches anything
    sh        each command runs, and must succeed
    python    runs in the page's namespace, as a doctest if it has `>>>`; otherwise a `text` block
              straight after it is what it prints
    mlir      parses, if it is a whole module

A comment on the line before a block overrides this: `<!-- file: NAME -->` saves the block,
`<!-- from: COMMAND -->` calls it an excerpt of that output, and `<!-- not run: WHY -->` skips it.

`pip install -e .` of a package that the page has saved is done without touching the environment:
setuptools writes its metadata in the directory, which later commands have on their path.
"""

import doctest
import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from ascend_dialect import parse
from ascend_dialect.frontends.ascendc.toolchain import FIRST_LINK

ROOT = Path(__file__).parents[2]
SETS_UP_THE_PROJECT = re.compile(r"(\S*/)?(make|pip|git|cd|source|\.|sudo|export|python3? -m)\s")
BLOCK = re.compile(
    r"^(?:<!-- (?P<directive>[a-z ]+): (?P<argument>.*?) -->\n+)?"
    r"```(?P<language>\w*)\n(?P<code>(?:.*\n)*?)```$"
    r"(?:(?=\n+```text\n(?P<printed>(?:.*\n)*?)```$))?",
    re.MULTILINE,
)


def assert_shows(shown, actual):
    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip("\n").splitlines())

    first, *others = map(re.escape, re.split(r"(?m)^ *\.\.\.$\n?|\.\.\.", tidy(shown)))
    # Atomic groups, or a page that is wrong would take for ever to fail.
    pattern = first + "".join(
        [*(f"(?>.*?{part})" for part in others[:-1]), *(f".*{part}" for part in others[-1:])]
    )
    matches = re.fullmatch(pattern + "\n?", tidy(actual) + "\n", re.DOTALL)
    assert matches, f"the page shows\n{shown}\nbut the output is\n{actual}"


@dataclass
class Reader:
    """Follows one page as a new user would."""

    is_strict: bool

    def __post_init__(self):
        self.namespace = {"__name__": "__docs__"}
        self.environment = dict(os.environ)

    def follow(self, text):
        is_printed = False
        for block in BLOCK.finditer(text):
            is_checked = is_printed or self.check(**block.groupdict())
            assert is_checked or not self.is_strict, f"nothing checks this block:\n{block[0]}"
            is_printed = block["language"] == "python" and block["printed"] is not None

    def check(self, directive, argument, language, code, printed):
        match directive or language:
            case "not run":
                pass
            case "file":
                Path(argument).parent.mkdir(exist_ok=True)
                Path(argument).write_text(code, "utf-8")
            case "from":
                lines = (line.strip() for line in code.splitlines() if line.strip())
                assert_shows(f"...{'...'.join(lines)}...", self.shell(argument, None))
            case "console":
                for part in re.split(r"(?m)^\$ ", code)[1:]:
                    command, shown = re.split(r"(?<![\\|])\n", part, maxsplit=1)
                    output = self.shell(command, int("error:" in shown))
                    if output is not None:
                        assert_shows(shown, output)
            case "sh" | "bash":
                for command in re.split(r"(?<![\\|])\n", code):
                    self.shell(command, 0)
            case "python":
                self.python(code, printed)
            case "mlir" if is_whole_module(code):
                parse(code)
            case _:
                assert directive is None, f"unknown directive '{directive}'"
                return False
        return True

    def install(self):
        script = "import setuptools.build_meta as b; b.prepare_metadata_for_build_wheel('.')"
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
        self.environment["PYTHONPATH"] = os.getcwd()

    def shell(self, command, status):
        if command == "pip install -e ." and Path("pyproject.toml").exists():
            return self.install()
        if SETS_UP_THE_PROJECT.match(command):
            targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
            for named in re.findall(r"\bmake((?: [a-z][\w-]*)+)", command.partition("#")[0]):
                assert set(named.split()) <= set(targets), command
            return None
        done = subprocess.run(
            ["bash", "-c", command.replace(".venv/bin/", "")],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=self.environment,
        )
        assert status in (None, done.returncode), f"$ {command}\n{done.stdout}"
        # Whichever test links first, on a new machine, is told why it waits.
        return done.stdout.replace(f"{FIRST_LINK}\n", "")

    def python(self, code, printed):
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, "the page", None, 0)
            test.globs, report = self.namespace, io.StringIO()
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
            assert not runner.run(test, out=report.write, clear_globs=False).failed, (
                report.getvalue()
            )
            return
        with redirect_stdout(io.StringIO()) as output:
            exec(compile(code, "the page", "exec"), self.namespace)
        if printed is not None:
            assert_shows(printed, output.getvalue())


def is_whole_module(code):
    starts = re.match(r"(?://.*\n|\n)*(module|builtin\.module|func\.func|#\w+ =)", code)
    return bool(starts) and "func.func" in code and "..." not in code
