"""The `emostore` command. Its subcommands, flags and help all come from the functions on `emostore`."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Sequence

_RESUMING = ("extract", "finetune", "demo")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line."""
    given = sys.argv[1:] if arguments is None else arguments
    if arguments is None and sys.getfilesystemencoding() == "ascii" and not all(map(str.isascii, given)):
        # In an ASCII locale, Python cannot decode an argument such as café. UTF-8 mode can be set only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    pressed = []

    def interrupt(*_: object) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    if arguments is None:
        signal.signal(signal.SIGINT, interrupt)
        # The libraries make many objects that live to the end. Searching them for garbage, while they load and
        # again at exit, would take a fifth of a short command's time.
        gc.set_threshold(10_000)
        atexit.register(gc.freeze)
    try:
        from emostore.terminal.dispatch import dispatch

        dispatch(given)
    except BaseException as error:
        # Ctrl-C while a library loads can come out as another error, such as an ImportError.
        if not (pressed or isinstance(error, KeyboardInterrupt)):
            raise
        resumes = " The same command goes on from any finished work." if given and given[0] in _RESUMING else ""
        print(f"Interrupted.{resumes}", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
