"""`--profile`, `--trace` and `--plot`."""

from __future__ import annotations

import argparse
import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from ascend_dialect.errors import InputError
from ascend_dialect.tools.common import FilePath, keep, require_writable
from ascend_dialect.tools.report import say

if TYPE_CHECKING:
    from ascend_dialect.runtime.timing import Profile

_PICTURES = (".png", ".svg")


def wants_profile(args: argparse.Namespace) -> bool:
    return args.profile or args.trace is not None or args.plot is not None


def require_destinations(args: argparse.Namespace) -> None:
    if args.plot is not None and Path(args.plot).suffix.lower() not in _PICTURES:
        raise InputError(f"cannot write {args.plot}: its name must end in .png or .svg")
    for path in filter(None, (args.trace, args.plot)):
        require_writable(path)


def show_profile(profile: Profile, args: argparse.Namespace, saved: dict[FilePath, bytes]) -> None:
    """Print the table, and add the trace and the plot to `saved`, as far as each is wanted."""
    if args.profile:
        say("", f"\n{profile.table()}")
    if args.trace is not None:
        keep(saved, args.trace, json.dumps(profile.trace()).encode())
    if args.plot is not None:
        with tempfile.TemporaryDirectory() as folder:
            picture = Path(folder, f"plot{Path(args.plot).suffix.lower()}")
            profile.plot(picture)
            keep(saved, args.plot, picture.read_bytes())
