"""Calls. Each function is written once for each list of types that it is called with."""

import contextlib
import dataclasses
import inspect
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import BuiltinMethodType, FunctionType

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.sources import MISSING, cell_value, function_in, is_kernel
from olsim.compiler.analysis.state import PLAIN_CLASS, is_ordinary
from olsim.compiler.analysis.types import (
    Bound,
    Closure,
    Const,
    InPython,
    Ref,
    Struct,
    Type,
    Unknown,
    slots,
)
from olsim.compiler.codegen import advice, casts, flow, ir, memory, objects, values
from olsim.compiler.codegen.program import Instance, program
from olsim.compiler.codegen.registry import Entry, entry_of
from olsim.compiler.codegen.tags import Keywords, Nested, Source, Super, is_iterator, name_of
from olsim.compiler.codegen.values import Unreachable, Unsupported, Value, WouldRaise

Named = Mapping[str, Value]
_DEEPEST = 120


def run(callee: object, *arguments: Value, **keywords: Value) -> Value:
    """Calls something that is known while compiling."""
    return call(Value(Const(callee)), arguments, keywords)


def is_quiet(callee: Value, arguments: Sequence[Value], keywords: Sequence[str] = ()) -> bool:
    """Whether a call can change no array, so that expressions may wait until after it."""
    function = callee.tag.function if isinstance(callee.tag, Bound) else callee.type
    entry = isinstance(function, Const) and entry_of(function.value)
    if not entry or not entry.pure or "out" in keywords:
        return False
    if len(arguments) > getattr(getattr(function, "value", None), "nin", len(arguments)):
        return False
    inner = (kind for value in (callee, *arguments) for kind in types.within(value.type))
    return not any(_may_run_code(kind) for kind in inner if kind is not callee.type)


def _may_run_code(kind: Type) -> bool:
    own_methods = isinstance(kind, Struct) and kind.tag not in (tuple, slice, range)
    function = isinstance(kind, Const) and function_in(kind.value)
    return own_methods or isinstance(kind, Ref) or bool(function)


def call(callee: Value, arguments: Sequence[Value], keywords: Named) -> Value:
    if isinstance(callee.type, types.Union):
        arguments = [objects.settled(value) for value in arguments]
        keywords = {name: objects.settled(value) for name, value in keywords.items()}
        return values.dispatch(lambda one: call(one, arguments, keywords), [callee])
    if isinstance(callee.type, Unknown):
        return callee
    if isinstance(callee.type, InPython) and callee.type.method and not keywords:
        from olsim.compiler.codegen.callbacks import call_back

        return call_back(str(callee.type), callee, arguments, {})
    if isinstance(callee.tag, Bound):
        assert isinstance(callee.type, Struct)
        owner = Value(callee.type.items[0], callee.parts, callee.lazy)
        return call(Value(callee.tag.function), [owner, *arguments], keywords)
    if isinstance(tag := callee.tag, Nested | Closure):
        defaults, cells = (part.items for part in callee.items)
        source = tag.source if isinstance(tag, Nested) else Source.of(tag.template)
        return _call_source(source, arguments, keywords, defaults, {}, cells)
    if not isinstance(callee.type, Const):
        from olsim.compiler.codegen.attributes import attribute

        return call(attribute(callee, "__call__"), arguments, keywords)
    thing = callee.type.value
    if entry := entry_of(thing):
        return _call_entry(thing, entry, arguments, keywords)
    if function := function_in(thing):
        if not Source.of(function).is_library:
            _require_followed(function)
        result = _call_function(function, arguments, keywords, kernel=is_kernel(thing))
        return result if function is thing else values.dispatch(_unboxed, [result])
    if isinstance(thing, type) and (hasattr(thing, "_fields") or program().sources.follows(thing)):
        return _construct(thing, arguments, keywords)
    if thing is super and len(arguments) == 2:
        return values.struct(Super(values.known(arguments[0])), arguments[1:])  # type: ignore[arg-type]
    if isinstance(thing, BuiltinMethodType) and isinstance(thing.__self__, str):
        return _evaluated(thing, arguments, keywords)
    if not callable(thing):
        raise WouldRaise(f"it calls {name_of(callee.type)}")
    if entry_of(method := type(thing).__call__):
        return call(Value(Const(method)), [callee, *arguments], keywords)
    raise Unsupported(advice.for_call(thing))


def _require_followed(thing: FunctionType | type) -> None:
    """Code that the cache's key does not cover must not be compiled."""
    if not program().sources.covers(thing):
        raise Unsupported(advice.for_call(thing))


def _unboxed(result: Value) -> Value:
    """As a function compiled by numba gives it to Python."""
    kind = values.number_type(result.type)
    return run({"b": bool, "f": float}.get(kind.dtype.kind, int), result) if kind else result


def _evaluated(
    function: Callable[..., object], arguments: Sequence[Value], keywords: Named
) -> Value:
    given = {name: values.known(value) for name, value in keywords.items()}
    positional = [values.known(value) for value in arguments]
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            result = function(*positional, **given)
    except Exception as error:
        raise WouldRaise(f"it raises {type(error).__name__}") from None
    if isinstance(result, np.ndarray | list | dict | set):
        raise Unsupported(f"it makes a {type(result).__name__} from a text")
    return values.const(result)


def _call_entry(thing: object, entry: Entry, arguments: Sequence[Value], keywords: Named) -> Value:
    given = [*arguments, *keywords.values()]
    inner = [kind for value in given for kind in types.within(value.type)]
    if any(isinstance(kind, Unknown) for kind in inner):
        return values.UNKNOWN
    if any(isinstance(kind, InPython) for kind in inner):
        raise Unsupported("it looks into a player that runs in Python")

    def apply(*given: Value) -> Value:
        positional = given[: len(arguments)]
        named = dict(zip(keywords, given[len(arguments) :], strict=True))
        constant = all(values.is_known(value.type) for value in given)
        if constant and callable(thing) and is_quiet(Value(Const(thing)), given):
            with contextlib.suppress(Unsupported):  # An array must be made anew in each round.
                return _evaluated(thing, positional, named)
        try:
            entry.signature.bind(*positional, **named)
        except TypeError:
            extra = [name for name in named if name not in entry.signature.parameters]
            how = f"'{extra[0]}'" if extra else f"{len(given)} argument{'s' * (len(given) != 1)}"
            name = getattr(thing, "__name__", thing)
            raise Unsupported(f"compiled code has no '{name}' with {how}; do without") from None
        if entry.writes:
            return entry.function(*positional, **named)
        return _call_function(entry.function, positional, named)

    if not entry.lazy:
        given = [value.computed() for value in given]
    whole_numbers = entry.lazy or not entry.writes
    return values.dispatch(apply, given, lambda kind: whole_numbers and values.is_number(kind))


def _call_function(
    function: FunctionType, arguments: Sequence[Value], keywords: Named, *, kernel: bool = False
) -> Value:
    defaults = [objects.global_value(value) for value in function.__defaults__ or ()]
    named = {k: objects.global_value(v) for k, v in (function.__kwdefaults__ or {}).items()}
    held = [cell_value(cell) for cell in function.__closure__ or ()]
    cells = [values.UNSET if v is MISSING else objects.global_value(v) for v in held]
    source, checked = Source.of(function), not (kernel or "unchecked" in vars(function))
    if kernel:  # With one type for all whole numbers, as in numba, each is written once.
        arguments = [_as_numpy_whole(value) for value in arguments]
    return _call_source(source, arguments, keywords, defaults, named, cells, checked=checked)


def _as_numpy_whole(value: Value) -> Value:
    kinds = [values.number_type(kind) for kind in types.options(value.type)]
    if kinds and all(kind and kind.dtype == types.INT64 for kind in kinds):
        return Value(types.Scalar(types.INT64), (casts.as_dtype(value, types.INT64),))
    return value


def dict_of(pairs: Sequence[tuple[Value, Value]]) -> Value:
    made = run(dict)
    for key, value in pairs:
        run(operator.setitem, made, key, value)
    return made


def _bound(
    names: Sequence[str], arguments: Sequence[Value], keywords: Named, defaults: Named
) -> dict[str, Value]:
    given = dict(zip(names, arguments, strict=False))
    complete = {**defaults, **given, **keywords}
    if len(arguments) > len(names) or given.keys() & keywords or complete.keys() != set(names):
        raise WouldRaise("a call's arguments do not fit its function")
    return {name: complete[name] for name in names}


def _call_source(
    source: Source,
    arguments: Sequence[Value],
    keywords: Named,
    defaults: Sequence[Value],
    keyword_defaults: Named,
    cells: Sequence[Value],
    *,
    checked: bool = True,
) -> Value:
    code = source.code
    count, total = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    fallback = dict(zip(code.co_varnames[:count][::-1], defaults[::-1], strict=False))
    # The library never keeps or changes a list that is written in the call.
    ready = Value.computed if source.is_library else objects.settled
    arguments, keywords = list(map(ready, arguments)), {k: ready(v) for k, v in keywords.items()}
    spare, starred = {}, bool(code.co_flags & inspect.CO_VARARGS)
    if code.co_flags & inspect.CO_VARKEYWORDS:
        own = code.co_varnames[code.co_posonlyargcount : total]
        spare = {name: keywords.pop(name) for name in list(keywords) if name not in own}
    names = _bound(
        code.co_varnames[:total], arguments[:count], keywords, fallback | dict(keyword_defaults)
    )
    if starred:
        names[code.co_varnames[total]] = values.struct(tuple, arguments[count:])
    elif len(arguments) > count:
        raise WouldRaise("a call has too many arguments")
    if code.co_flags & inspect.CO_VARKEYWORDS:
        tag = Keywords("keywords", tuple(spare))
        names[code.co_varnames[total + starred]] = values.struct(tag, list(spare.values()))
    return invoke(source, 0, names | dict(zip(code.co_freevars, cells, strict=True)), [], checked)


def invoke(
    source: Source, start: int, names: Named, stack: Sequence[Value], checked: bool = True
) -> Value:
    """Runs code from `start`, with these local names and this stack."""
    from olsim.compiler.codegen.frames import write_function

    whole, given = program(), [*names.values(), *stack]
    kinds = tuple(value.type for value in given)
    key = source, start, tuple(names), kinds, checked
    keys = [kind.key for kind in kinds[:1] if isinstance(kind, Ref)]
    with whole.within(f"{source.code.co_qualname}({''.join(keys)[-80:]})"):
        here = key, tuple(whole.chain)
        if (instance := whole.instances.get(key) or whole.instances.get(here)) is None:
            if whole.chain.count(whole.chain[-1]) > 8 or len(whole.chain) > _DEEPEST:
                raise Unsupported("its functions call one another in a circle; use a loop")
            before, name = whole.allocations, f"{source.code.co_name}.{next(whole.numbers)}"
            name = name.encode("ascii", "replace").decode()
            with whole.noting_shapes() as shapes:
                written = write_function(name, source, start, list(names), kinds, checked)
            # Each caller gets its own type of a new list, so that their items' types stay apart.
            returns_one = any(getattr(kind, "counted", 0) for kind in types.within(written[0]))
            instance = Instance(name, *written, returns_one and whole.allocations > before, shapes)
            whole.instances[here if instance.allocates else key] = instance
        whole.allocations += instance.allocates
        whole.read |= instance.shapes
    return _result(instance, given, source)


def result_type(kind: Type) -> str:
    return f"{{{', '.join(['i32', *map(memory.llvm_type, slots(kind))])}}}"


def _result(instance: Instance, given: Sequence[Value], source: Source) -> Value:
    function, kinds = ir.current(), slots(instance.result)
    inputs = (part for value in given for part in value.parts)
    both = ir.call(result_type(instance.result), instance.name, function.heap, *inputs)
    if instance.can_fail:
        status = ir.emit("i32", f"extractvalue {both}, 0")
        with flow.when(status.ne(0), rarely=True):
            if source.is_library and function.place:  # Its lines would mean nothing to a user.
                status = ir.select(status < 1 << 16, status + (function.place << 16), status)
            flow.fail(status)
    if instance.result == types.NEVER:
        raise Unreachable
    parts = [
        ir.emit(memory.llvm_type(slot), f"extractvalue {both}, {number}")
        for number, slot in enumerate(kinds, 1)
    ]
    memory.hold(parts, kinds)
    return Value(instance.result, tuple(parts))


def advance(iterator: Value) -> Value:
    """A pair of the next item and the iterator after it, or None at the end."""

    def step(one: Value) -> Value:
        if not is_iterator(one.type):
            raise Unsupported(f"compiled code cannot loop over {name_of(one.type)}")
        tag, items = one.tag, one.items
        if hasattr(tag, "step"):
            return run(tag.step, *items)
        names = dict(zip(tag.names, items, strict=False))  # type: ignore[attr-defined]
        return invoke(tag.source, tag.start, names, [*items[len(names) :], values.NONE])  # type: ignore[attr-defined]

    return iterator if isinstance(iterator.type, Unknown) else values.dispatch(step, [iterator])


def _construct(cls: type, arguments: Sequence[Value], keywords: Named) -> Value:
    if program().sources.follows(cls):
        _require_followed(cls)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        if "_fields" not in vars(cls):
            raise Unsupported(f"it makes a {cls.__name__}; do that in start()")
        defaults = {k: objects.global_value(v) for k, v in vars(cls)["_field_defaults"].items()}
        given = _bound(cls._fields, arguments, keywords, defaults)
        return values.struct(cls, [objects.settled(value) for value in given.values()])
    if not is_ordinary(cls) or cls.__new__ is not object.__new__ or inspect.isabstract(cls):
        raise Unsupported(f"it makes a {cls.__name__}; {PLAIN_CLASS}")
    made = objects.new_object(cls)
    if not (dataclasses.is_dataclass(cls) and cls.__init__.__code__.co_filename == "<string>"):
        if cls.__init__ is not object.__init__ or arguments or keywords:  # type: ignore[misc]
            call(Value(Const(cls.__init__)), [made, *arguments], keywords)  # type: ignore[misc]
        return made
    fields = dataclasses.fields(cls)
    if len(fields) != len(cls.__dataclass_fields__) or any(field.kw_only for field in fields):
        raise Unsupported(f"it makes a {cls.__name__}; do that in start()")
    blank = {field.name: values.UNSET for field in fields if field.init}
    given = _bound(list(blank), arguments, keywords, blank)
    for field in fields:
        value = given.get(field.name, values.UNSET)
        if value is values.UNSET and field.default_factory is not dataclasses.MISSING:
            with program().within(field.name):
                value = run(field.default_factory)
        elif value is values.UNSET and field.default is not dataclasses.MISSING:
            value = objects.global_value(field.default)
        elif value is values.UNSET and field.init:
            raise WouldRaise("a call's arguments do not fit its function")
        objects.store(made, field.name, value)
    if hasattr(cls, "__post_init__"):
        run(cls.__post_init__, made)
    return made
