"""The functions of rtau.h. They do nothing unless the program is under `rtau run`."""

from __future__ import annotations

import ctypes
import functools
import inspect
import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])


def _preloaded(name: str, *parameters: type[Any]) -> Callable[..., object]:
    # PyDLL keeps the interpreter's lock, so that a timer never lets another thread in.
    function = getattr(ctypes.PyDLL(None), name, None)
    if function is None:
        return lambda *_: None
    function.argtypes, function.restype = parameters, None
    return cast("Callable[..., object]", function)


_start = _preloaded("rtau_start", ctypes.c_char_p)
_stop = _preloaded("rtau_stop", ctypes.c_char_p)
_event = _preloaded("rtau_event", ctypes.c_char_p, ctypes.c_double)
_metadata = _preloaded("rtau_metadata", ctypes.c_char_p, ctypes.c_char_p)


def _in_c(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")


class Timer:
    """A named timer, for a `with` statement or as a decorator."""

    def __init__(self, name: str) -> None:
        self._name = _in_c(name)

    def __enter__(self) -> None:
        _start(self._name)

    def __exit__(self, *_: object) -> None:
        _stop(self._name)

    def __call__(self, function: Function) -> Function:
        def call(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        def generate(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
            return (yield from self._steps(function(*arguments, **keywords)))

        async def complete(*arguments: Any, **keywords: Any) -> Any:
            return await self._steps(function(*arguments, **keywords))

        if inspect.isasyncgenfunction(function):
            raise TypeError(f"rtau cannot time the asynchronous generator {function.__qualname__}; time its caller")
        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = complete
        return cast("Function", functools.wraps(function)(wrapper))

    @types.coroutine
    def _steps(self, body: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Times a generator or a coroutine only while it runs, since other code runs in between."""
        resume: Callable[[Any], Any] = body.send
        given: Any = None
        while True:
            try:
                with self:
                    yielded = resume(given)
            except StopIteration as end:
                return end.value
            try:
                resume, given = body.send, (yield yielded)
            except BaseException as error:  # noqa: BLE001 - it is the body's to handle
                resume, given = body.throw, error


@overload
def timer(subject: str) -> Timer: ...
@overload
def timer(subject: Function) -> Function: ...
def timer(subject: str | Function) -> Timer | Function:
    """Time a block, as in `with rtau.timer("solve"):`, or a function, with `@rtau.timer` or `@rtau.timer("solve")`."""
    if isinstance(subject, str):
        return Timer(subject)
    return Timer(getattr(subject, "__qualname__", None) or repr(subject))(subject)


def event(name: str, value: float) -> None:
    """Add a value to an event. The profile gives its count, minimum, maximum, mean and deviation."""
    _event(_in_c(name), float(value))


def metadata(key: str, value: object) -> None:
    """Record a key and a value in every profile of this process."""
    _metadata(_in_c(key), _in_c(str(value)))
