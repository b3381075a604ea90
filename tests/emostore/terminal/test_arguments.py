from typing import Literal

import pytest

from emostore.terminal import dispatch


@pytest.fixture
def call():
    seen = []

    def command(
        store: str,
        text: str | None = None,
        *,
        words: list[str] | None = None,
        layers: list[int] | None = None,
        min_share: float = 0.2,
        every: bool = False,
        view: Literal["word", "both"] = "word",
    ):
        seen.append({name: value for name, value in locals().items() if name != "seen"})

    def run(*arguments):
        try:
            dispatch.run(command, arguments)
        except SystemExit as stop:
            assert not seen
            return stop.code
        return seen.pop()

    return run


@pytest.mark.parametrize(
    "text", ["2024_01", "True", "None", "so #angry", "a,b", "[1]", "-", "-so mad", "'q'", "1e3", "é\n"]
)
def test_text_stays_text(call, text):
    got = call(text, text)
    assert (got["store"], got["text"]) == (text, text)


def test_values_are_parsed_by_their_declared_type(call):
    got = call(
        "--every", "s", "--words", "joy, True", "--words=007", "--layers", "-1,3-5", "--min_share=1", "--view=BOTH"
    )
    assert got == {
        "store": "s",
        "text": None,
        "words": ["joy", "True", "007"],
        "layers": [-1, 3, 4, 5],
        "min_share": 1.0,
        "every": True,
        "view": "both",
    }
    assert call("s", "--every", "false")["every"] is False
    assert call("s", "--", "--view")["text"] == "--view"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s", "--wrods", "x"], "Did you mean '--words'"),
        (["s", "--words"], "--words needs a value"),
        (["s", "--words", "--every"], "--words needs a value"),
        (["s", "--layers", "top"], "whole number"),
        (["s", "--min-share", "nan"], "takes a number"),
        (["s", "--view", "all"], "one of word, both"),
        (["s", "--view", "word", "--view", "both"], "twice"),
        (["s", "t", "u"], "Unexpected argument 'u'"),
        ([], "STORE is missing"),
    ],
)
def test_mistakes_are_refused_before_any_work(call, capsys, arguments, message):
    assert call(*arguments) == 2
    assert message in capsys.readouterr().err
