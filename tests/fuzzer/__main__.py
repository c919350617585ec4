"""Run the cases in worker processes, so that a crash or a hang is a finding like any other."""

import argparse
import faulthandler
import multiprocessing
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter, defaultdict
from multiprocessing.connection import wait
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from fuzzer.targets import TARGETS

CPU_SECONDS = 30
"""For one case."""
MEMORY = 2 << 30


def target_of(args, number):
    one_round = [name for name in args.targets for _ in range(TARGETS[name].share)]
    return one_round[number % len(one_round)]


def case(args, number):
    """Each case follows from the seed, the targets and its number alone."""
    return TARGETS[target_of(args, number)].draw(random.Random(f"{args.seed}/{number}"))


def work(args, numbers, pipe, log):
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with open(log, "w") as file:
        faulthandler.enable(file)
        faulthandler.register(signal.SIGPROF, file, chain=True)
        for number in numbers:
            target, drawn = TARGETS[target_of(args, number)], case(args, number)
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                pipe.send((target.outcome_of(drawn), None))
            except Exception as error:
                place = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
                pipe.send((kind, "".join(traceback.format_exception(error, limit=-6))))


def outcomes(args, folder):
    """Each case's number and outcome, and for a finding its details."""
    workers = {}

    def start(numbers):
        ours, theirs = multiprocessing.Pipe(duplex=False)
        log = Path(folder, f"{numbers[0]}.log")
        process = multiprocessing.Process(target=work, args=(args, numbers, theirs, log))
        process.start()
        theirs.close()
        workers[ours] = process, list(numbers), log

    numbers = list(range(args.first, args.first + args.cases))
    share = -(-len(numbers) // args.jobs)
    for first in range(0, len(numbers), share):
        start(numbers[first : first + share])
    while workers:
        for pipe in wait(list(workers)):
            process, left, log = workers[pipe]
            try:
                result = pipe.recv()
            except EOFError:
                process.join()
                del workers[pipe]
                if not left:
                    continue
                is_hung = process.exitcode == -signal.SIGPROF
                kind = "no end" if is_hung else f"exit status {process.exitcode}"
                result = kind, log.read_text()[:1500]
                if left[1:]:
                    start(left[1:])
            yield left.pop(0), *result


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzzer", description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--save", type=Path, default=Path("build/fuzz"), help="for the findings")
    args = parser.parse_args()

    counts, kinds = defaultdict(Counter), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number, outcome, details in outcomes(args, folder):
            name = target_of(args, number)
            counts[name][outcome if details is None else "finding"] += 1
            if details is not None:
                args.save.mkdir(parents=True, exist_ok=True)
                path = args.save / f"{args.seed}-{number}{TARGETS[name].suffix}"
                path.write_text(case(args, number).text, "utf-8", "surrogateescape")
                kinds[outcome] += 1
                print(f"{path} ({name}): {outcome}", flush=True)
                print(details if kinds[outcome] == 1 else details.splitlines()[-1:], flush=True)

    for name, row in counts.items():
        print(f"{name}: {row.total()} cases; {', '.join(f'{n} {x}' for x, n in row.most_common())}")
    print(f"{args.cases} cases, {kinds.total()} findings")
    return int(bool(kinds))


if __name__ == "__main__":
    sys.exit(main())
