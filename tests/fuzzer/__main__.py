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

from fuzzer.mutations import mutate
from fuzzer.outcomes import OUTCOMES, outcome_of
from fuzzer.seeds import STAGES, generic_seed, names_at, seed

CPU_SECONDS = 30
"""For one case."""
MEMORY = 2 << 30


def case(run_seed, number, stages):
    """Each case follows from the seed and its number alone."""
    dice = random.Random(f"{run_seed}/{number}")
    stage = stages[number % len(stages)]
    form = generic_seed if dice.random() < 0.2 else seed
    return stage, mutate(form(dice.choice(names_at(stage)), stage), dice, stage)


def work(args, numbers, pipe, log):
    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with open(log, "w") as file:
        faulthandler.enable(file)
        faulthandler.register(signal.SIGPROF, file, chain=True)
        for number in numbers:
            text = case(args.seed, number, args.stages)[1]
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
            try:
                pipe.send((outcome_of(text), None))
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
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--save", type=Path, default=Path("build/fuzz"), help="for the findings")
    args = parser.parse_args()

    counts, kinds = defaultdict(Counter), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for number, outcome, details in outcomes(args, folder):
            stage = args.stages[number % len(args.stages)]
            counts[stage][outcome if details is None else "finding"] += 1
            if details is not None:
                args.save.mkdir(parents=True, exist_ok=True)
                path = args.save / f"{args.seed}-{number}.mlir"
                path.write_text(case(args.seed, number, args.stages)[1], "utf-8")
                kinds[outcome] += 1
                print(f"{path} ({stage}): {outcome}", flush=True)
                print(details if kinds[outcome] == 1 else details.splitlines()[-1:], flush=True)

    columns = [*OUTCOMES, "finding"]
    print(f"| Stage mutated | cases | {' | '.join(columns)} |\n|---{'|---:' * (len(columns) + 1)}|")
    for stage, row in [
        *((f"`{s}`", counts[s]) for s in args.stages),
        ("all", sum(counts.values(), Counter())),
    ]:
        print(f"| {stage} | {row.total()} | {' | '.join(str(row[name]) for name in columns)} |")
    return int(bool(kinds))


if __name__ == "__main__":
    sys.exit(main())
