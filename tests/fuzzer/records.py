"""The records that a child sends, as a program that overwrites its own memory might send them.

Each seed runs once for real. A case plays its records back with a few edits, and no process.
"""

import json
import os
from array import array
from contextlib import nullcontext
from functools import cache, partial
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from ascend_dialect import AscendError, KernelError
from ascend_dialect.core.elements import OPERAND_ELEMENTS
from ascend_dialect.frontends import AscendC, AscendCProject
from ascend_dialect.frontends.ascendc import execution, stacks
from ascend_dialect.frontends.ascendc.child import REQUEST, WORD, Child, words_of
from ascend_dialect.frontends.ascendc.device import Device
from ascend_dialect.frontends.ascendc.host import Host
from ascend_dialect.frontends.ascendc.projects.planning import Planner
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.runtime import profile_recording
from ascend_dialect.runtime.data import binding
from fuzzer.mutations import EDGES, FAMILIES
from fuzzer.seeds import EXAMPLES, SEEDS

WORDS = [edge for edge in EDGES if edge < 1 << 63]
NAMES = [
    *FAMILIES,
    list(OPERAND_ELEMENTS),
    [op.name.removeprefix("ascend.") for op in ASCEND.operations],
    [name[3:] for kind in (Device, Host, Planner) for name in vars(kind) if name.startswith("on_")],
]
ODD_VALUES = ["", "\0", "\udcff", "a\nb", [], [[]], [""], [0], [-1] * 9, None, 1.5, True, 1 << 70]

_MEMORY = 64 << 20
"""A case that asks for more is refused, as on a small machine."""
_source = cache(AscendC)
_image = cache(stacks._Image)


def _ones(count, dtype=np.float16):
    return np.ones(count, dtype)


def _add():
    arguments = _ones(64), _ones(64), _ones(64), None, {"totalLength": 64, "tileLength": 16}
    return _source(EXAMPLES / "add.cpp").profile("add", *arguments, blocks=2)


def _matmul():
    arguments = _ones(5 * 20), _ones(20 * 17), _ones(5 * 17), 5, 17, 20
    return _source(EXAMPLES / "matmul.cpp").profile("matmul", *arguments, blocks=1)


def _gather():
    arguments = _ones(12), _ones(3, np.uint32), _ones(12), 4, 3
    source = _source(EXAMPLES / "gather.cpp", chip="950")
    return source.profile("gather<half, uint32_t>", *arguments, blocks=2, threads=2)


def _program():
    return profile_recording(_source(SEEDS / "program.cpp").run(record=True).recording)


@cache
def _scale():
    return AscendCProject(EXAMPLES / "scale")


def _project():
    return _scale().profile(_ones(40, np.float32))


RUNS = {run.__name__[1:]: run for run in (_add, _matmul, _gather, _program, _project)}


class Request(list):
    """Whether it wants an answer, its name, and its values. Any other record is a list of words."""


class Replay(NamedTuple):
    seed: str
    children: list
    """The records of each process."""

    @property
    def text(self):
        records = (record for child in self.children for record in child)
        return "\n".join([self.seed, *map(json.dumps, records)])


@cache
def seed(name):
    streams = {}
    receive = Child.receive

    def listen(child, seconds):
        data = receive(child, seconds)
        streams.setdefault(child, bytearray()).extend(data)
        return data

    with _quiet():
        RUNS[name]()
        with patch.object(Child, "receive", listen):
            RUNS[name]()
    return Replay(name, [list(_decoded(stream)) for stream in streams.values()])


def _decoded(stream):
    while stream:
        tag, length = words_of(stream[: 2 * WORD])
        record, stream = stream[: (2 + length) * WORD], stream[(2 + length) * WORD :]
        yield Request(json.loads(record[2 * WORD :])) if tag == REQUEST else words_of(record)


def _encoded(record):
    if not isinstance(record, Request):
        return array("q", record).tobytes()
    text = os.fsencode(json.dumps(record))
    text += b" " * (-len(text) % WORD)
    return array("q", [REQUEST, len(text) // WORD]).tobytes() + text


def _changed_word(word, random):
    if abs(word) < 1 << 61 and random.random() < 0.5:
        return random.choice([word + 1, word - 1, word + 32, 2 * word, word // 2])
    return random.choice(WORDS)


def _changed_value(value, random):
    if random.random() < 0.1:
        return random.choice(ODD_VALUES)
    if isinstance(value, list):
        return _with_one_changed(value or [0], 0, _changed_value, random)
    if isinstance(value, str):
        return random.choice(random.choice([x for x in NAMES if value in x] or NAMES))
    return _changed_word(int(value or 0), random)


def _with_one_changed(items, first, changed, random):
    place = random.randrange(min(first, len(items) - 1), len(items))
    new = [changed(items[place], random)] * random.choice([1] * 14 + [0, 2])
    return [*items[:place], *new, *items[place + 1 :]]


def change_value(records, place, random):
    """Most edits spare a record's first two items, so that they reach past its framing."""
    record, first = records[place], random.choice([2] * 9 + [0])
    changed = _changed_value if isinstance(record, Request) else _changed_word
    records[place] = type(record)(_with_one_changed(record or [0], first, changed, random))


def drop(records, place, random):
    del records[place : place + random.choice([1, 1, 1, 2, len(records)])]


def move(records, place, random):
    record = records[place] if random.random() < 0.6 else records.pop(place)
    records.insert(random.choice([place, random.randint(0, len(records))]), record)


def borrow(records, place, random):
    others = random.choice(seed(random.choice(list(RUNS))).children)
    records.insert(place, random.choice(others))


def _place_in(records, random):
    """A rare kind of request is as likely as a common one, and instructions get a third."""
    kinds = [str(record[1:2]) if isinstance(record, Request) else None for record in records]
    kind = (
        None
        if None in kinds and random.random() < 1 / 3
        else random.choice([*dict.fromkeys(kinds)])
    )
    return random.choice([place for place, each in enumerate(kinds) if each == kind])


def case(random):
    name = random.choice(list(RUNS))
    children = [list(records) for records in seed(name).children]
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        if records := random.choice(children):
            edit = random.choices([change_value, drop, move, borrow], [7, 1, 1, 1])[0]
            edit(records, _place_in(records, random), random)
    return Replay(name, children)


class _Recorded(nullcontext):
    """Stands in for a `Child`. Records arrive in pieces that end in the middle of a word."""

    def __init__(self, children, *_):
        super().__init__(self)
        self._data = b"".join(map(_encoded, next(children)))

    def receive(self, seconds):
        piece, self._data = self._data[:1001], self._data[1001:]
        return piece

    def answer(self, words):
        array("q", words)

    def exit_status(self, seconds):
        return 0


def _quiet():
    return patch.multiple("sys", stdout=StringIO(), stderr=StringIO())


def play(replay):
    with (
        _quiet(),
        patch.object(execution, "Child", partial(_Recorded, iter(replay.children))),
        patch.object(stacks, "_Image", _image),
        patch.object(binding, "machine_memory", lambda: _MEMORY),
    ):
        return RUNS[replay.seed]()


def outcome_of(replay):
    try:
        profile = play(replay)
        profile.table(), profile.trace()
    except AscendError as error:
        str(error)
        return "fault" if isinstance(error, KernelError) else "refused"
    return "result"
