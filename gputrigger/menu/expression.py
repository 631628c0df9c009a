"""The one expression language: a small subset of Python, read with `ast` and run as array operations."""

import ast
import math
import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from types import ModuleType
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import SettingsError, suggestion

MAX_LENGTH, MAX_DEPTH = 10_000, 100

Lookup = Callable[[str], Array]

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "true_divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
}
_LOGIC = {ast.And: operator.and_, ast.BitAnd: operator.and_, ast.Or: operator.or_, ast.BitOr: operator.or_}
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_UNARY_FUNCTIONS = "abs sqrt exp log log10 sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh floor sign"
FUNCTIONS = dict.fromkeys(_UNARY_FUNCTIONS.split(), 1) | dict.fromkeys(["arctan2", "hypot", "min", "max"], 2)
_ARRAY_NAMES = {"min": "minimum", "max": "maximum"}
_KEEP_INTEGERS = {"add", "subtract", "multiply", "remainder", "floor_divide", "where"}
_CONSTANTS = {"pi": math.pi, "MeV": 1.0, "GeV": 1000.0}


def name_of(node: ast.AST) -> str | None:
    """The column that a node stands for: `p`, `mu1.p`, or `col("any name")`."""
    match node:
        case ast.Name(id=name) if name not in _CONSTANTS:
            return name
        case ast.Attribute(value=ast.Name() | ast.Attribute() as owner, attr=name) if prefix := name_of(owner):
            return f"{prefix}.{name}"
        case ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))], keywords=[]):
            return name
    return None


def _operands(node: ast.AST) -> list[ast.expr]:
    """The node's children; raises for whatever the language leaves out."""
    match node:
        case ast.Name() | ast.Constant(value=int() | float()):
            return []
        case ast.BinOp(op=ast.BitXor()):
            raise SettingsError("write ** for a power, not ^")
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC or type(op) in _LOGIC:
            return [left, right]
        case ast.UnaryOp(operand=operand):
            return [operand]
        case ast.BoolOp(values=values):
            return values
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _COMPARISONS for op in ops):
            return [left, *rest]
        case ast.IfExp(test=test, body=body, orelse=other):
            return [test, body, other]
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise SettingsError(f"unknown function '{name}'.{suggestion(name, FUNCTIONS)}")
            if len(arguments) != FUNCTIONS[name]:
                raise SettingsError(f"{name} takes {FUNCTIONS[name]} argument(s)")
            return arguments
    raise SettingsError(f"'{ast.unparse(node)[:60]}' is not allowed in an expression")


@lru_cache(4096)
def _taken_apart(node: ast.AST) -> tuple[str | None, list[ast.expr]]:
    return (name, []) if (name := name_of(node)) else (None, _operands(node))


def _names(node: ast.AST, depth: int) -> list[str]:
    if depth > MAX_DEPTH:
        raise SettingsError(f"the expression nests deeper than the limit of {MAX_DEPTH}")
    if name := name_of(node):
        return [name]
    return [name for operand in _operands(node) for name in _names(operand, depth + 1)]


class Expression:
    """Parsed once. `names` lists the columns that it reads."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise SettingsError(f"the expression is longer than the limit of {MAX_LENGTH:,} characters")
        if not text.strip():
            raise SettingsError("the expression is empty")
        self.text = text = text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
        try:
            ast.parse(f"[{text}\n]", mode="eval")  # fails where the text would close the bracket below
            self.root = ast.parse(f"({text}\n)", mode="eval").body  # brackets allow line breaks
            self.names = tuple(dict.fromkeys(_names(self.root, 0)))
        except SyntaxError as error:
            hint = " Write 'and', 'or' and 'not'." if any(sign in text for sign in ("&&", "||", "!(")) else ""
            raise SettingsError(f"cannot read '{text[:80]}': {error.msg}.{hint}") from None
        except (RecursionError, MemoryError):
            raise SettingsError(f"the expression nests deeper than the limit of {MAX_DEPTH}") from None

    def evaluate(self, lookup: Lookup, xp: ModuleType = np) -> Array:
        """An array, or a Python number where the expression reads no column."""
        return self._run(_Evaluation(lookup, xp).value)

    def holds(self, lookup: Lookup, count: int, xp: ModuleType = np) -> Array:
        """The expression as a cut on `count` rows. Every comparison with NaN but != is false."""
        passed = self._run(_Evaluation(lookup, xp).condition)
        return xp.full(count, passed) if isinstance(passed, bool) else passed

    def near_a_threshold(self, lookup: Lookup, margin: float) -> Array:
        """The rows in which two floats that it compares lie within margin (1 + |value|) of each other."""
        evaluation = _Evaluation(lookup, np, margin)
        self._run(evaluation.value)
        return evaluation.near

    def _run(self, evaluate: Callable[[ast.AST], Any]) -> Any:
        try:
            with np.errstate(all="ignore"):
                return evaluate(self.root)
        except (OverflowError, TypeError) as error:
            raise SettingsError(f"cannot evaluate '{self.text[:80]}': {error}") from None


def _is_condition(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) or (not isinstance(value, float) and value.dtype.kind in "biu")


class _Evaluation:
    def __init__(self, lookup: Lookup, xp: ModuleType, margin: float | None = None) -> None:
        self.lookup, self.xp, self.margin = lookup, xp, margin
        self.near: Any = False

    def condition(self, node: ast.AST) -> Any:
        value = self.value(node)
        if not _is_condition(value):
            raise SettingsError(f"'{ast.unparse(node)[:60]}' is a number, where a condition such as 'x > 0' is needed")
        return value

    def _widened(self, values: list[Any], function: str) -> list[Any]:
        """Small integers would wrap around, and floats would round event numbers, so integers take 64 bits."""
        whole = function in _KEEP_INTEGERS and all(_is_whole(value) for value in values)
        unsigned = whole and function in ("remainder", "floor_divide") and isinstance(values[1], int) and values[1] > 0
        wide = np.int64 if whole else np.float64
        return [
            value.astype(wide)
            if _is_whole(value) and not isinstance(value, int) and not (unsigned and value.dtype == np.uint64)
            else value
            for value in values
        ]

    def _apply(self, function: str, operands: list[ast.expr]) -> Any:
        values = [self.value(operand) for operand in operands]
        if not all(isinstance(value, int | float) for value in values):
            return getattr(self.xp, function)(*self._widened(values, function))
        number = getattr(np, function)(*map(float, values)).item()  # a Python number leaves float32 columns as they are
        return int(number) if all(map(_is_whole, values)) and number.is_integer() and abs(number) < 2**63 else number

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        if self.margin is not None and any(getattr(x, "dtype", np.dtype(int)).kind == "f" for x in (left, right)):
            self.near = self.near | (abs(left - right) <= self.margin * (1 + np.minimum(abs(left), abs(right))))
        return _COMPARISONS[type(op)](left, right)

    def value(self, node: ast.AST) -> Any:
        name, operands = _taken_apart(node)
        if name:
            return self.lookup(name)
        match node:
            case ast.Name(id=name):
                return _CONSTANTS[name]
            case ast.Constant(value=number):
                return number
            case ast.BoolOp(op=op) | ast.BinOp(op=op) if type(op) in _LOGIC:
                return reduce(_LOGIC[type(op)], map(self.condition, operands))
            case ast.BinOp(op=op):
                return self._apply(_ARITHMETIC[type(op)], operands)
            case ast.UnaryOp(op=ast.Not() | ast.Invert()):
                return self.condition(operands[0]) ^ True
            case ast.UnaryOp(op=op):
                return self._apply("negative" if isinstance(op, ast.USub) else "positive", operands)
            case ast.Compare(ops=ops):
                values = [self.value(operand) for operand in operands]
                return reduce(operator.and_, map(self._compare, ops, values, values[1:]))
            case ast.Call(func=ast.Name(id=name)):
                return self._apply(_ARRAY_NAMES.get(name, name), operands)
        test, body, other = self.condition(operands[0]), self.value(operands[1]), self.value(operands[2])
        if isinstance(test, bool):
            return body if test else other
        conditions = all(map(_is_condition, (body, other)))
        return self.xp.where(test, *((body, other) if conditions else self._widened([body, other], "where")))
