"""Check and type a command's arguments before Fire sees them.

Left alone, Fire guesses types (`2024_01` becomes 202401, `so #angry` becomes `so`) and complains about a mistyped flag
only after the command has run. So every value is parsed here by its declared type and handed over as a literal.
"""

import inspect
import math
import re
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Any, Literal, Union

from emostore.errors import InputError, unknown
from emostore.terminal.destinations import File, spare_inputs

REQUIRED = inspect.Parameter.empty
_FLAG = re.compile(r"--[A-Za-z][\w-]*(=.*)?", re.DOTALL)
_INPUT_FLAGS = ("lexicon", "input", "pairs", "subspace_from")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """One argument of a command. `kind` is `positional`, `several` (the remaining positionals) or `flag`."""

    name: str
    type: Any
    default: Any
    kind: str

    @property
    def label(self) -> str:
        """The name as users type or read it."""
        return "--" + self.name.replace("_", "-") if self.kind == "flag" else self.name.upper()


def parameters(command: Callable[..., None]) -> list[Parameter]:
    """List a command's parameters. `**flags: Unpack[Group]` stands for a flag for each key of that TypedDict."""
    hints, found = typing.get_type_hints(command), []
    for name, each in inspect.signature(command).parameters.items():
        if each.kind is each.VAR_KEYWORD:
            group = typing.get_type_hints(typing.get_args(hints[name])[0])
            found += [Parameter(key, _plain(hint), None, "flag") for key, hint in group.items()]
        else:
            kind = "flag" if each.kind is each.KEYWORD_ONLY else "several" if each.kind is each.VAR_POSITIONAL else ""
            found.append(Parameter(name, _plain(hints[name]), each.default, kind or "positional"))
    return found


def literals(command: Callable[..., None], arguments: Sequence[str]) -> list[str]:
    """Return `arguments` as Fire should get them, or refuse them."""
    declared = parameters(command)
    named = {each.name: each for each in declared if each.kind != "several"}
    values: dict[str, Any] = {}
    loose: list[str] = []
    waiting = list(arguments)
    while waiting:
        argument = waiting.pop(0)
        if argument == "--":
            loose, waiting = loose + waiting, []
        elif _FLAG.fullmatch(argument):
            flag, equals, text = argument.partition("=")
            if (parameter := named.get(flag[2:].replace("-", "_"))) is None:
                raise InputError(
                    unknown("flag", flag, [each.label for each in declared if each.kind == "flag"]).message
                )
            if not equals and parameter.type is bool:
                text = waiting.pop(0) if waiting and waiting[0].lower() in ("true", "false") else "true"
            elif not equals:
                if not waiting or _FLAG.fullmatch(waiting[0]):
                    raise InputError(f"{flag} needs a value.")
                text = waiting.pop(0)
            value = _parse(text, parameter.type, flag)
            if parameter.name in values and not isinstance(value, list):
                raise InputError(f"{flag} is given twice. Keep one.")
            values[parameter.name] = values.get(parameter.name, []) + value if isinstance(value, list) else value
        else:
            loose.append(argument)

    positional = []
    for each in declared:
        if each.kind == "several":
            given, loose = [_parse(text, each.type, each.label) for text in loose], []
        elif each.kind == "positional" and each.name in values:
            given = [values.pop(each.name)]
        elif each.kind == "positional" and loose:
            given = [_parse(loose.pop(0), each.type, each.label)]
        else:
            given = []
        if not given and each.name not in values and each.default is REQUIRED:
            raise InputError(f"{each.label} is missing. See `emostore {command.__name__} --help`.")
        positional += given
    if loose:
        raise InputError(f"Unexpected argument {loose[0]!r}. Quote a text with spaces, and join a list with commas.")
    if isinstance(out := values.get("out"), str):
        given = [*positional, *(value for name, value in values.items() if name in _INPUT_FLAGS)]
        spare_inputs(out, (str(each) for value in given for each in (value if isinstance(value, list) else [value])))
    return [*map(repr, positional), *(f"--{name}={value!r}" for name, value in values.items())]


def _plain(hint: Any) -> Any:
    """Drop `| None`; of a union such as `str | list[str]`, keep the last member."""
    if typing.get_origin(hint) in (Union, UnionType):
        return [each for each in typing.get_args(hint) if each is not type(None)][-1]
    return hint


def _parse(text: str, hint: Any, label: str) -> Any:
    origin, options = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        if text.lower() not in options:
            raise InputError(f"{label} is one of {', '.join(options)}, not {text!r}.")
        return text.lower()
    if origin in (list, Sequence):
        items = [item.strip() for item in text.split(",") if item.strip()]
        if not items:
            raise InputError(f"{label} needs a value.")
        return [_parse(each, options[0], label) for item in items for each in _expanded(item, options[0])]
    try:
        value = _TRUTH[text.lower()] if hint is bool else hint(text)
        if hint is float and not math.isfinite(value):
            raise ValueError
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[hint]
        raise InputError(f"{label} takes {wanted}, not {text!r}.") from None
    if isinstance(value, File):
        value.check(label)
    return value


def _expanded(item: str, hint: Any) -> list[str]:
    """Spell out a range of whole numbers such as `8-12`."""
    ends = re.fullmatch(r"(\d{1,4})-(\d{1,4})", item) if hint is int else None
    return [str(number) for number in range(int(ends[1]), int(ends[2]) + 1)] or [item] if ends else [item]
