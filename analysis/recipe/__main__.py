"""`python -m analysis.recipe` rebuilds the ready readers."""

import sys

from analysis.recipe.rebuild import rebuild
from emostore.terminal.dispatch import run

if __name__ == "__main__":
    run(rebuild, sys.argv[1:])
