"""Calls whose results are wanted later. A second process can make them meanwhile, as threads cannot run Python at once.

The process is a plain child: multiprocessing would run the user's script again in it.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Connection, Pipe
from typing import Any

from emostore.errors import EmostoreError

Later = Callable[..., Callable[[], Any]]
"""Takes a function and its arguments, and returns a function that waits for the result."""


def on_demand(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """A `Later` that makes the call in this process, when its result is first wanted."""
    return cache(partial(function, *arguments))


@contextmanager
def second_process(module: str) -> Iterator[Later]:
    """Yield a `Later` that makes its calls in turn in another process, which loads `module` and ends with the block.

    A call that has not begun there when its result is wanted is made here.
    """
    ours, theirs = Pipe()
    command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), module]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    with theirs:  # in a session of its own, Ctrl-C does not reach it
        process = subprocess.Popen(command, env=environment, pass_fds=[theirs.fileno()], start_new_session=True)
    with ours, process, ThreadPoolExecutor(1) as courier:

        def later(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
            future = courier.submit(_ask, ours, pickle.dumps((function, arguments)))
            return cache(lambda: function(*arguments) if future.cancel() else future.result())

        try:
            yield later
        finally:
            process.kill()


def _ask(connection: Connection, call: bytes) -> Any:
    try:
        connection.send_bytes(call)
        answer = connection.recv()
    except (EOFError, OSError):
        raise EmostoreError("A second process died, probably for lack of memory. --jobs 1 needs none.") from None
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(connection: Connection, module: str) -> None:
    gc.set_threshold(100_000)  # the libraries that it is about to load make many objects, and no garbage
    importlib.import_module(module)
    with suppress(EOFError, OSError):  # the first process is gone
        while call := connection.recv_bytes():
            try:
                function, arguments = pickle.loads(call)
                answer = function(*arguments)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = error
            connection.send(answer)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
