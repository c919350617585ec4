"""`ascend-run` on a `.pt2`."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.export import Dim


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.linear = nn.Embedding(50, 24), nn.Linear(24, 10)

    def forward(self, ids, scale, power=2):
        return {"y": self.linear(self.table(ids)).relu() ** power * scale}


@pytest.fixture
def net(run):
    net, rows = Net(), Dim("rows")
    example = torch.tensor([3, 1, 4]), torch.ones(3, 1), 2
    program = torch.export.export(net, example, dynamic_shapes=[{0: rows}, {0: rows}, None])
    torch.export.save(program, "net.pt2")
    return net


def edit(member, change):
    with zipfile.ZipFile("net.pt2") as old:
        contents = {name: old.read(name) for name in old.namelist()}
    before = contents[f"net/{member}"]
    contents[f"net/{member}"] = change(before)
    assert contents[f"net/{member}"] != before
    with zipfile.ZipFile("net.pt2", "w") as new:
        for name, content in contents.items():
            new.writestr(name, content)


@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_it_runs_on_given_inputs_of_another_length(run, net, engine):
    ids, scale = torch.randint(50, (21,)), torch.randn(21, 1)
    np.savez("in.npz", ids=ids, scale=scale)
    out = run("net.pt2", "--input", "in.npz", "--output", "y.npy", "--engine", engine).succeeded()
    assert "against PyTorch" in out or "equal to PyTorch" in out
    np.testing.assert_allclose(np.load("y.npy"), net(ids, scale)["y"], atol=1e-5)


def test_sizes_follow_one_another_or_else_the_example(run, net):
    def shapes(*flags):
        (record,) = json.loads(run("net.pt2", "--json", *flags).out)["runs"]
        assert record["modelled"]["time_us"] > 0
        return [each["shape"] for each in record["inputs"]]

    assert shapes() == [[3], [3, 1]]
    assert shapes("--shape", "ids=40", "--no-run") == [[40], [40, 1]]


def test_a_wrong_expectation_and_a_flag_for_ir(run, net):
    np.save("y.npy", np.full((3, 10), 99, np.float32))
    run("net.pt2", "--expect", "y.npy").failed("elements of result differ from y.npy")
    run("net.pt2", "--stage", "grid").failed("--stage is for IR", status=2)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_the_pickled_example_is_never_opened(run, net):
    edit("data/sample_inputs/model.pt", lambda _: pickle.dumps(Trap()))
    run("net.pt2").succeeded()
    assert not Path("sprung").exists()


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("models/model.json", b"Symbol('", b"open('sprung', 'w') and Symbol('"),
        ("models/model.json", b"Symbol('", b'Abs(\'open(\\"sprung\\", \\"w\\")\', \''),
        ("models/model.json", b"torch.ops.aten.relu.default", b"torch.os.mkdir"),
        ("models/model.json", b"aten.relu.default", b"aten.from_file.default"),
        ("models/model.json", b'"name": "ids"', b'"name": "ids=open(1)"'),
        ("data/weights/model_weights_config.json", b'"use_pickle": false', b'"use_pickle": true'),
    ],
)
def test_a_file_that_holds_code_is_refused(run, net, member, old, new):
    edit(member, lambda content: content.replace(old, new))
    run("net.pt2").failed("cannot take net.pt2")
    assert not Path("sprung").exists()


def test_a_file_that_is_no_model(run, net):
    Path("cut.pt2").write_bytes(Path("net.pt2").read_bytes()[:999])
    torch.save(net.state_dict(), "weights.pt2")
    for name in ("cut.pt2", "weights.pt2"):
        run(name).failed("is not a file of torch.export.save")
    run("absent.pt2").failed("cannot read absent.pt2")
