"""The peers' side of the requests that bench/worker.py describes."""

import json
import os
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.job import Array, Job


@dataclass
class Variant:
    step: Callable[[], object]
    # The outputs that it computes, with their axes in the declared order.
    outputs: Mapping[str, Array]
    # Raises if a step did not do its work, for a variant that has no outputs to compare.
    verify: Callable[[], None] | None = None


# Nothing is built for a variant until it is asked for.
Variants = dict[str, Callable[[], Variant]]


def elapsed_ms(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e3


def write_result(job: Job, variant: Variant, folder: str) -> list[str]:
    if variant.verify:
        variant.verify()
    for name, array in variant.outputs.items():
        array[...] = job.initial(name)
    variant.step()
    for name, array in variant.outputs.items():
        np.save(Path(folder, f"{name}.npy"), array.copy(order="C"))
    return list(variant.outputs)


def serve(variants_of: Callable[[Job], Variants]) -> None:
    # Whatever a library or a compiler prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    request = json.loads(sys.stdin.readline())
    job = Job(**request["job"])
    makers = variants_of(job)
    variants = {name: makers[name]() for name in request["variants"] or makers}
    print(json.dumps({name: {} for name in variants}), file=answers, flush=True)

    for line in sys.stdin:
        request = json.loads(line)
        variant = variants[request["variant"]]
        if request["do"] == "time":
            answer: object = [elapsed_ms(variant.step) for _ in range(request["steps"])]
        else:
            answer = write_result(job, variant, request["folder"])
        print(json.dumps(answer), file=answers, flush=True)
