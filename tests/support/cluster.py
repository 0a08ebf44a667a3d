"""One Ray for the whole test session. `run` uses it rather than start its own."""

import atexit
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from crowdseg_dist.engine.cluster import embedded_ray, environment

ROOT = Path(__file__).parents[2]


@cache
def start_shared_ray():
    stack = ExitStack()
    stack.enter_context(environment({"PYTHONPATH": str(ROOT)}))  # workers meet test helpers too
    stack.enter_context(embedded_ray(2))
    atexit.register(stack.close)
