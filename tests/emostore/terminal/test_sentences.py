import io

import pandas as pd
import pytest
from rich.console import Console

from emostore.outputs.table_files import saving
from emostore.terminal.sentences import coloured, show_uses


def test_only_the_marked_characters_get_the_colour():
    screen = Console(file=io.StringIO(), force_terminal=True, color_system="truecolor", no_color=False, width=80)
    screen.print(coloured("😭\t[red]\x1b\nmad :smile:", [(9, 12, "#D55E00")]))
    assert screen.file.getvalue() == "😭 [red]\ufffd \x1b[1;4;38;2;213;94;0mmad\x1b[0m :smile:\n"


def test_unlabelled_uses_are_shown_as_written(capsys):
    row = {"model": "m", "view": "word", "space": "raw", "layer": 1, "word": "mad", "rank": 0, "distance": 0.0}
    row |= {"sentence": 4, "start": 7, "end": 10, "emotion": None, "text": "[NAME] mad [/x]"}
    show_uses(pd.DataFrame([row]))
    assert capsys.readouterr().out.endswith("Chosen\n  sentence 4  distance  0.00  [NAME] mad [/x]\n")


def test_a_stream_that_fails_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), saving("table", str(path)) as add:
        add(pd.DataFrame({"a": [1]}))
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
