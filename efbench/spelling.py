"""An option as its user would type it: in Python, on the command line or in a study file."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Setting = str | bool | list[str] | dict[str, str] | None
Caller = Literal["python", "command", "study"]

_CALLER: ContextVar[Caller] = ContextVar("caller", default="python")
_SINGULAR = {"event_codes": "event_code", "nondetect_codes": "nondetect_code", "covariates": "covariate"}


@contextmanager
def called_from(caller: Caller) -> Iterator[None]:
    token = _CALLER.set(caller)
    try:
        yield
    finally:
        _CALLER.reset(token)


def option(keyword: str, setting: Setting = None) -> str:
    """For a message: the option whose Python name is `keyword`, alone or with a setting."""
    if _CALLER.get() == "python":
        return f"`{keyword}`" if setting is None else f"{keyword}={setting!r}"
    name = _SINGULAR.get(keyword, keyword)
    if _CALLER.get() == "study":
        shown = setting[0] if isinstance(setting, list) and keyword in _SINGULAR else setting
        return f"`{name}`" if setting is None else f"`{name}: {json.dumps(shown, ensure_ascii=False)}`"
    flag = f"--{name.replace('_', '-')}"
    if setting is None or isinstance(setting, bool):
        return flag
    if isinstance(setting, dict):
        setting = [f"{column}={value}" for column, value in setting.items()]
    return " ".join(f"{flag} {_quoted(value)}" for value in ([setting] if isinstance(setting, str) else setting))


def _quoted(value: str) -> str:
    """A terminal would act on a cell's control codes."""
    return shlex.quote(value) if value.isprintable() else repr(value)
