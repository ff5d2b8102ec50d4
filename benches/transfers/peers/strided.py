"""Times each library on the strided cases.

Each has a process of its own, so that neither a crash nor a dead CUDA context costs the others
their results. They start and compile side by side, and are timed one at a time, case by case.
"""

import contextlib
import importlib
import multiprocessing
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from .method import median_us
from .tensors import ROUTES, Tensor

# For each column, the library's module and class.
LIBRARIES = {
    "torch": (".views", "Torch"),
    "cupy": (".views", "CuPy"),
    "jax": (".xla", "Jax"),
    "nvmath": (".views", "Nvmath"),
}
# The copies within the device that are queued before one wait, as in the Rust benchmark.
QUEUED_CALLS = 20
# A library that is silent for this long is given up.
PATIENCE_SECONDS = 60


def warmed_up(library: Any, tensor: Tensor, route: str) -> Callable[[], float]:
    """Compiles and runs a copy, and gives the call that times it."""
    copy = library.copy(tensor, ROUTES[route])
    calls, fewest = (QUEUED_CALLS, 5) if ROUTES[route].is_on_device else (1, 3)

    def run() -> None:
        for _ in range(calls):
            copy()
        library.wait()

    run()
    return lambda: median_us(run, fewest) / calls


def serve(pipe: Connection, name: str, size: int, threads: int) -> None:
    """Answers with the version, then warms up each case sent, and times it on `None`.

    An answer is a value and no error, or no value and an error's text.
    """
    try:
        module, kind = LIBRARIES[name]
        library = getattr(importlib.import_module(module, __package__), kind)(
            size, threads
        )
    except Exception as error:  # noqa: BLE001
        pipe.send((None, repr(error)))
        return
    pipe.send((str(library.version), None))
    with contextlib.suppress(EOFError):
        while True:
            case = pipe.recv()
            try:
                if case:
                    measure = warmed_up(library, *case)
                pipe.send((True if case else measure(), None))
            except Exception as error:  # noqa: BLE001
                pipe.send((None, repr(error)))


class Peer:
    """The process of one library."""

    def __init__(self, name: str, size: int, threads: int) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.name, self.is_usable = name, True
        self.pipe, theirs = spawn.Pipe()
        arguments = (theirs, name, size, threads)
        self.process = spawn.Process(target=serve, args=arguments, daemon=True)
        self.process.start()
        theirs.close()

    def send(self, case: tuple[Tensor, str] | None) -> None:
        # `answer` reports a process that has ended.
        with contextlib.suppress(OSError):
            self.pipe.send(case)

    def answer(self, subject: str) -> Any:
        """The next answer, or `None` once its error is reported."""
        try:
            if not self.pipe.poll(PATIENCE_SECONDS):
                raise TimeoutError
            value, error = self.pipe.recv()
        except (EOFError, OSError):
            value, error = None, "its process has ended, or does not answer"
            self.stop()
        if error:
            print(f"{self.name}, {subject}: {error}", file=sys.stderr)
        return value

    def stop(self) -> None:
        self.is_usable = False
        self.process.kill()
        self.process.join()


def times_us(
    peers: list[Peer], name: str, tensor: Tensor, route: str
) -> dict[str, float]:
    peers, subject = [peer for peer in peers if peer.is_usable], f"{name} {route}"
    for peer in peers:
        peer.send((tensor, route))
    times = {}
    # The list is complete first, so that no warm-up runs beside a timing.
    for peer in [peer for peer in peers if peer.answer(subject)]:
        peer.send(None)
        if time := peer.answer(subject):
            times[peer.name] = time
    return times


def main(path: Path, cases: dict[str, Tensor], routes: list[str], threads: int) -> None:
    size = max(max(each.end, each.count) * each.unit for each in cases.values())
    with path.open("w", buffering=1) as file:
        peers = [Peer(name, size, threads) for name in LIBRARIES]
        for peer in peers:
            if version := peer.answer("at its start"):
                print(f"{peer.name} {version}", file=sys.stderr)
            else:
                peer.stop()

        def write(*cells: str) -> None:
            for output in (file, sys.stdout):
                print(*cells, sep=",", file=output, flush=True)

        write("case", "route", *(f"{name}_us" for name in LIBRARIES))
        for name, tensor in cases.items():
            for route in routes:
                if tensor.is_writable or not ROUTES[route].writes_strided:
                    times = times_us(peers, name, tensor, route)
                    cells = (
                        f"{times[key]:.2f}" if key in times else "" for key in LIBRARIES
                    )
                    write(name, route, *cells)
    for peer in peers:
        peer.stop()
