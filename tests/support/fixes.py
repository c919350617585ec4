"""Edits a kernel's text as a reader would who did just what a report's last note says."""

import re

_ADDITION = re.compile(
    r"`(?P<code>[^`]*)`(?: and then `(?P<more>[^`]*)`)? (?P<where>after|before|between"
    r"|(?:at the end of the|before the outermost) loop around) (?:the \S+ of )?line (?P<line>\d+)"
)


def _end_of(lines, line):
    """The last line of the statement that starts at this one."""
    if not lines[line - 1].endswith("{"):
        return line
    return lines.index(re.match(" *", lines[line - 1])[0] + "}", line) + 1


def _loops_around(lines, line):
    """Outermost first."""
    loops = (n for n, text in enumerate(lines, 1) if re.search(r"scf\.for|\bfor \(", text))
    return [n for n in loops if n < line < _end_of(lines, n)]


def _additions(lines, fix):
    """Pairs of a number of lines to pass over, and what to put there."""
    for each in _ADDITION.finditer(fix):
        line, where = int(each["line"]), each["where"]
        if where == "after":
            position = _end_of(lines, line)
        elif where == "between":
            position = min(line, int(fix.rpartition(" ")[2]))
        elif where == "before":
            position = line - 1
        elif "outermost" in where:
            position = _loops_around(lines, line)[0] - 1
        else:
            position = _end_of(lines, _loops_around(lines, line)[-1]) - 1
        yield from ((position, code) for code in each.group("code", "more") if code)
    codes = re.findall(r"`([^`]*)`", fix)
    if "spans iterations" in fix:
        loop = _loops_around(lines, line + 0.5)[0]
        yield from [(loop - 1, codes[0]), (_end_of(lines, loop), codes[1])]
    if fix.endswith("at the end of the kernel"):
        yield len(lines) - 1 - ("return" in lines[-2]), codes[0]


def with_fix(lines, error):
    fix, lines = error.notes[-1], list(lines)
    if match := re.search(r"change that of line (\d+) to (\d+)", fix):
        at = int(match[1]) - 1
        lines[at] = re.sub(r"\d+(?=\W*$)", match[2], lines[at])
        return lines
    if match := re.search(r"move line (\d+) before line (\d+)", fix):
        lines.insert(int(match[2]) - 1, lines.pop(int(match[1]) - 1))
        return lines
    additions = sorted(_additions(lines, fix), key=lambda addition: addition[0])
    assert additions, f"this says nothing that can be done: {error}"
    for position, code in reversed(additions):
        lines.insert(position, code if code.startswith("ascend.") else f"{code};")
    return lines
