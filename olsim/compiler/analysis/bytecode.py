"""A function's bytecode as one small set of operations, the same for every version of Python.

Bytecode is read in place of source, so that classes from a notebook or a prompt compile too.
Exception handlers are left out: compiled code gives up wherever Python would raise.
"""

import dis
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import NamedTuple

from olsim.compiler.analysis.types import Marker


class Op(NamedTuple):
    """`number` is a count, a depth in the stack, or the place to jump to."""

    name: str
    number: int = 0
    detail: object = None
    line: int = 0


class Body(NamedTuple):
    """`live[i]` holds the names that may be read from `ops[i]` on."""

    ops: tuple[Op, ...]
    targets: frozenset[int]
    live: tuple[frozenset[str], ...]


def _apply(function: Callable[..., object], count: int) -> Op:
    return Op("apply", count, function)


_NULL, _NONE, _POP = Op("const", 0, Marker.NULL), Op("const"), Op("pop")
_NOT, _SWAP = _apply(operator.not_, 1), Op("swap", 2)
# The swaps turn (value, container, key) into (container, key, value).
_STORE_ITEM = [_SWAP, Op("swap", 3), _apply(operator.setitem, 3), _POP]
_SYMBOLS = "+ - * / // % ** @ << >> & | ^"
_NAMES = "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor"
_OPERATORS: dict[str, Callable[..., object]] = {
    **{
        symbol + sign: getattr(operator, f"__{prefix}{name}__")
        for symbol, name in zip(_SYMBOLS.split(), _NAMES.split(), strict=True)
        for sign, prefix in (("", ""), ("=", "i"))
    },
    "[]": operator.getitem,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}
_PLAIN: dict[str, Sequence[Op]] = {
    **dict.fromkeys(("NOP", "RESUME", "PRECALL", "KW_NAMES", "EXTENDED_ARG", "NOT_TAKEN"), ()),
    "COPY_FREE_VARS": (),
    "PUSH_NULL": [_NULL],
    "TO_BOOL": [_apply(bool, 1)],
    "UNARY_NOT": [_NOT],
    "UNARY_NEGATIVE": [_apply(operator.neg, 1)],
    "UNARY_POSITIVE": [_apply(operator.pos, 1)],
    "UNARY_INVERT": [_apply(operator.invert, 1)],
    "LIST_TO_TUPLE": [_apply(tuple, 1)],
    "BINARY_SUBSCR": [_apply(operator.getitem, 2)],
    "BINARY_SLICE": [_apply(slice, 2), _apply(operator.getitem, 2)],
    "STORE_SUBSCR": _STORE_ITEM,
    "STORE_SLICE": [_apply(slice, 2), *_STORE_ITEM],
    "DELETE_SUBSCR": [_apply(operator.delitem, 2), _POP],
    "RETURN_VALUE": [Op("return")],
    "RETURN_GENERATOR": [Op("generator")],
    "YIELD_VALUE": [Op("yield")],
    "RAISE_VARARGS": [Op("raise")],
    "RERAISE": [Op("raise")],
    "LOAD_ASSERTION_ERROR": [Op("const", 0, AssertionError)],
    "BEFORE_WITH": [
        Op("copy", 1),
        Op("attribute", 1, "__exit__"),
        _SWAP,
        Op("attribute", 1, "__enter__"),
        Op("call", 1, ()),
    ],
    # After these refusals, the search for others goes on.
    "STORE_GLOBAL": [Op("unsupported", 1, "it changes a global name; keep it on self"), _POP],
    "DELETE_ATTR": [Op("unsupported", 1, "it deletes an attribute; set it to None"), _POP],
}
_TEXT = "it builds a text; do that outside the rounds, or in a raise"
# What a comprehension or a display does to the container so far down the stack.
_GROWING = {"SET_ADD": "add", "SET_UPDATE": "update", "DICT_UPDATE": "update"}
ENDS = ("jump", "return", "raise", "refuse")
_JUMPS = ("jump", "branch", "next")
# What an iterator takes of the stack.
_ITERATOR = 2 if sys.version_info >= (3, 15) else 1


def _translate(code: CodeType, step: dis.Instruction, keywords: tuple[str, ...]) -> Sequence[Op]:
    name, number, value = step.opname, step.arg or 0, step.argval
    if name.startswith("CALL_INTRINSIC"):
        name = step.argrepr.removeprefix("INTRINSIC_")
    if name in _PLAIN:
        return _PLAIN[name]
    if name.startswith(("FORMAT_", "CONVERT_")) or name == "BUILD_STRING":
        return [Op("unsupported", 1 - dis.stack_effect(step.opcode, step.arg), _TEXT)]
    if name.endswith("_DEREF") and value in (*_cells_of(code), *code.co_freevars):
        return _of_cell(name, value)
    if "FAST" in name or name.endswith(("_DEREF", "_CLOSURE")):
        return list(_locals(name, value))
    if "JUMP" in name:
        return _jump(name, value)
    effect = dis.stack_effect(step.opcode, step.arg)
    match name:
        case "LOAD_CONST" | "LOAD_SMALL_INT":
            return [Op("const", 0, value)]
        case "LOAD_COMMON_CONSTANT":
            return [Op("const", 0, vars(dis)["_common_constants"][number])]
        case "RETURN_CONST":
            return [Op("const", 0, value), Op("return")]
        case "LOAD_GLOBAL":
            return [*[_NULL] * (effect - 1), Op("global", 0, value)]
        case "LOAD_ATTR" | "LOAD_METHOD":
            return [Op("attribute", 1, value), *[_NULL] * effect]
        case "LOAD_SUPER_ATTR":
            return [Op("call", 3, ()), Op("attribute", 1, value), *[_NULL] * (number & 1)]
        case "STORE_ATTR":
            return [Op("assign", 2, value), _POP]
        case "POP_TOP" | "END_FOR" | "POP_ITER":
            return [_POP] * -effect
        case "COPY" | "SWAP" | "UNPACK_SEQUENCE":
            return [Op(name.lower(), number)]
        case "UNPACK_EX":
            return [Op("unpack_sequence", number % 256 + 1 + number // 256, number % 256)]
        case "BUILD_TUPLE" | "BUILD_LIST" | "LIST_APPEND" | "LIST_EXTEND":
            return [Op(name.lower(), number)]
        case "BUILD_MAP":
            return [Op("build_dict", 2 * number)]
        case "BUILD_CONST_KEY_MAP":
            return [Op("build_dict", number + 1, "keys last")]
        case "BUILD_SET":
            return [Op("build_tuple", number), _apply(set, 1)]
        case "MAP_ADD":
            return [Op("copy", number + 2), Op("swap", 3), _SWAP, _apply(operator.setitem, 3), _POP]
        case "SET_ADD" | "SET_UPDATE" | "DICT_UPDATE":
            method = Op("attribute", 1, _GROWING[name])
            return [Op("copy", number + 1), method, _SWAP, Op("call", 2, ()), _POP]
        case "DICT_MERGE":
            return [Op("merge", 2)]
        case "MAKE_CELL":
            cell = [Op("save", 0, value), Op("cell", 1), Op("store", 0, value)]
            return cell if value in _cells_of(code) else []
        case "LOAD_SPECIAL":
            return [Op("attribute", 1, step.argrepr), _NULL]
        case "IMPORT_NAME":
            return [Op("import", 2, value)]
        case "IMPORT_FROM":
            return [Op("copy", 1), Op("attribute", 1, value)]
        case "BUILD_SLICE":
            return [_apply(slice, number)]
        case "BINARY_OP":
            return [_apply(_OPERATORS[step.argrepr], 2)]
        case "COMPARE_OP":
            return [_apply(_OPERATORS[value], 2), *[_apply(bool, 1)] * ("bool" in step.argrepr)]
        case "IS_OP":
            return [_apply(operator.is_, 2), *[_NOT] * number]
        case "CONTAINS_OP":
            return [_SWAP, _apply(operator.contains, 2), *[_NOT] * number]
        case "GET_ITER":
            return [_apply(iter, 1), *[_NULL] * effect]
        case "FOR_ITER":
            return [Op("next", value, _ITERATOR)]
        case "CALL":
            return [Op("call", number + 2, keywords)]
        case "CALL_KW":
            return [_POP, Op("call", number + 2, keywords)]
        case "CALL_FUNCTION_EX":
            return [Op("call_starred", 1 - effect)]
        case "MAKE_FUNCTION":
            flags = [flag for flag in (8, 4, 2, 1) if number & flag]
            return [Op("function", 1), *(Op("complete", 2, flag) for flag in flags)]
        case "SET_FUNCTION_ATTRIBUTE":
            return [Op("complete", 2, number)]
    if name.startswith("MATCH"):
        return [Op("refuse", 0, "it matches a pattern; test with if")]
    return [Op("refuse", 0, f"it needs Python's instruction {name}")]


def _changed_by_inner(code: CodeType) -> set[str]:
    """The names that a function's inner ones declare `nonlocal`, and assign."""
    found = set()
    for inner in filter(inspect.iscode, code.co_consts):
        stored = {s.argval for s in dis.get_instructions(inner) if s.opname == "STORE_DEREF"}
        found |= (stored | _changed_by_inner(inner)) & set(inner.co_freevars)
    return found


@functools.cache
def _cells_of(code: CodeType) -> set[str]:
    """The names that change after an inner function took them. Others are taken by value."""
    found, taken = _changed_by_inner(code), set[str]()
    for step in dis.get_instructions(code):
        if inspect.iscode(step.argval) and not step.argval.co_name.endswith(("comp>", "expr>")):
            taken |= set(step.argval.co_freevars)
        elif step.opname == "STORE_DEREF":
            found |= taken & {step.argval}
    return found & set(code.co_cellvars)


def _of_cell(name: str, variable: str) -> list[Op]:
    cell = Op("load", 0, variable)
    if name == "LOAD_DEREF":
        return [cell, Op("contents", 1)]
    return [*[Op("const", 0, Marker.UNSET)] * (name != "STORE_DEREF"), cell, Op("fill", 2), _POP]


def _locals(name: str, names: str | tuple[str, ...]) -> Iterator[Op]:
    if name == "LOAD_FAST_AND_CLEAR":
        yield from (Op("save", 0, names), Op("const", 0, Marker.UNSET), Op("store", 0, names))
        return
    verbs = [word for word in name.split("_") if word in ("LOAD", "STORE", "DELETE")]
    for verb, variable in zip(verbs, (names,) if isinstance(names, str) else names, strict=True):
        if verb == "DELETE":
            yield from (Op("const", 0, Marker.UNSET), Op("store", 0, variable))
        else:
            yield Op(verb.lower(), 0, variable)


def _jump(name: str, target: int) -> list[Op]:
    if "_IF_" not in name:
        return [Op("jump", target)]
    if name.endswith("NONE"):
        return [_NONE, _apply(operator.is_, 2), Op("branch", target, "NOT" not in name)]
    branch = Op("branch", target, "TRUE" in name)
    return [Op("copy", 1), branch, _POP] if name.endswith("OR_POP") else [branch]


@functools.cache
def body_of(code: CodeType) -> Body:
    ops: list[Op] = []
    starts, line, keywords = {}, code.co_firstlineno, ()
    for step in dis.get_instructions(code):
        starts[step.offset] = len(ops)
        line = getattr(step.positions, "lineno", None) or line
        if step.opname == "KW_NAMES":
            keywords = code.co_consts[step.arg or 0]
        elif step.opname == "CALL_KW":
            keywords = ops[-1].detail  # type: ignore[assignment]
        translated = _translate(code, step, keywords)
        if step.opname == "CALL" and not step.arg and ops[-1][:3] == ("global", 0, "super"):
            own = [Op("load", 0, name) for name in ("__class__", code.co_varnames[0])]
            translated = [*own, Op("call", 4, ())]
        if step.opname in ("CALL", "CALL_KW"):
            keywords = ()
        ops += [op._replace(line=line) for op in translated]
    ops = [op._replace(number=starts[op.number]) if op.name in _JUMPS else op for op in ops]
    _shorten_raises(ops)
    targets = frozenset(op.number for op in ops if op.name in _JUMPS)
    return Body(tuple(ops), targets, _live_names(ops))


def _successors(ops: Sequence[Op], i: int) -> list[int]:
    return [ops[i].number] * (ops[i].name in _JUMPS) + [i + 1] * (ops[i].name not in ENDS)


def _shorten_raises(ops: list[Op]) -> None:
    """Drops the code that builds an exception. Python builds it when it plays the round again."""
    for i in range(len(ops) - 2, -1, -1):
        following = [i + 1] if ops[i].name == "refuse" else _successors(ops, i)
        doomed = following and all(ops[j].name == "raise" for j in following)
        if doomed and ops[i].name not in ("yield", "generator"):
            ops[i] = ops[following[0]]


def _live_names(ops: Sequence[Op]) -> tuple[frozenset[str], ...]:
    live, changed = [frozenset[str]()] * (len(ops) + 1), True
    while changed:
        changed = False
        for i in reversed(range(len(ops))):
            names = frozenset[str]().union(*(live[j] for j in _successors(ops, i)))
            if ops[i].name in ("load", "save"):
                names |= {str(ops[i].detail)}
            elif ops[i].name == "store":
                names -= {ops[i].detail}
            changed, live[i] = changed or names != live[i], names
    return tuple(live)
