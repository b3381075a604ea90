"""Run one command through Fire, and turn a user's mistake into a short message and exit status 2."""

import errno
import io
import os
import sys
from collections.abc import Callable, Sequence

import fire

import emostore
from emostore.errors import EmostoreError, unknown
from emostore.terminal import help
from emostore.terminal.arguments import literals
from emostore.terminal.output import note, say

_INTERRUPTED, _BROKEN_PIPE = 130, 141


def dispatch(commands: Sequence[Callable[..., None]], arguments: Sequence[str]) -> None:
    """Run the command that `arguments` name."""
    by_name = {command.__name__: command for command in commands}
    name, *rest = arguments or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's own encoding, as on Windows, may have no emoji
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        if name in ("--help", "-h", "help"):
            say(
                help.page(by_name[rest[0]]) if rest and rest[0] in by_name else help.overview(by_name, emostore.__doc__)
            )
        elif name == "--version":
            say(f"emostore {emostore.__version__}")
        elif name not in by_name:
            raise unknown("command", name, by_name)
        elif {"--help", "-h"} & set(rest):
            say(help.page(by_name[name]))
        else:
            fire.Fire(by_name[name], literals(by_name[name], rest), f"emostore {name}")
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_BROKEN_PIPE)
    except (EmostoreError, OSError) as error:
        note(_explain(error), "red")
        sys.exit(2)
    except KeyboardInterrupt:
        note("Interrupted. Finished work is kept; run the same command to go on.")
        sys.exit(_INTERRUPTED)


def _explain(error: Exception) -> str:
    if isinstance(error, EmostoreError):
        return error.message
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    remedy = "Make room, then run the same command again." if full else "Check the path and its permissions."
    return f"{error.strerror}{f': {error.filename}' if error.filename else ''}. {remedy}"
