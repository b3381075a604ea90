"""Run a job in a forked process, where it can be killed, and where a crash or a hang is an outcome like any other."""

import gc
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from emostore.errors import EmostoreError

PATIENCE = 120


@dataclass(frozen=True)
class Outcome:
    """`kind` is `done`, `refused` (a clear error), `killed`, or a fault: `wrong`, `traceback`, `crash` or `hang`."""

    kind: str
    detail: str = ""


class Victim:
    """A running job. It signals a wrong result by failing an assertion, and may return a word about a right one."""

    def __init__(self, job: Callable[[], object]) -> None:
        context = multiprocessing.get_context("fork")
        self._results, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=lambda: sender.send(_attempt(job)))
        gc.freeze()  # or a collection in the child would touch, and so copy, the parent's whole heap
        self._process.start()
        gc.unfreeze()
        sender.close()

    def is_running(self) -> bool:
        """Tell whether the job has yet to end."""
        return not self._results.poll()

    def outcome(self, kill_after: float | None = None) -> Outcome:
        """Wait for the job to end, or kill it if it still runs after `kill_after` seconds."""
        try:
            if self._results.poll(PATIENCE if kill_after is None else kill_after):
                return self._results.recv()
            assert self._process.pid
            os.kill(self._process.pid, signal.SIGKILL)
            return Outcome("hang" if kill_after is None else "killed")
        except EOFError:
            return Outcome("crash")
        finally:
            self._process.join()
            self._results.close()


def _attempt(job: Callable[[], object]) -> Outcome:
    try:
        result = job()
    except EmostoreError as error:
        return Outcome("refused", str(error))
    except AssertionError:
        return Outcome("wrong", traceback.format_exc(-2))
    except Exception:
        return Outcome("traceback", traceback.format_exc(-4))
    return Outcome("done", result if isinstance(result, str) else "")
