"""Records what a Python function does with words, simplifying as it goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from softfloat.graph.nodes import TRUTH, Graph, Node, Op
from softfloat.graph.simplify import simpler
from softfloat.graph.table import TABLE
from softfloat.graph.values import Bit, Traced, Word
from softfloat.spec.signature import Signature


class Trace:
    """A graph that is being recorded. Equal nodes are recorded only once."""

    def __init__(self, settings: Sequence[int] = ()) -> None:
        self.nodes: list[Node] = []
        self.values: list[Any] = []
        self._settings = list(settings)
        self._known: dict[Node, Any] = {}

    def record(self, node: Node) -> Any:
        """Returns the node's traced value, and appends the node if it is new."""
        if (value := self._known.get(node)) is None:
            value = (Bit if node.bits == TRUTH else Word)(self, len(self.nodes), node.bits)
            self._known[node] = value
            self.nodes.append(node)
            self.values.append(value)
        return value

    def constant(self, number: int, bits: int) -> Any:
        return self.record(Node(Op.CONST, bits, (), int(number) % (1 << bits)))

    def setting(self, number: int, bits: int) -> Word:
        self._settings.append(int(number) % (1 << bits))
        made: Word = self.record(Node(Op.SETTING, bits, (), len(self._settings) - 1))
        return made

    def add(self, op: Op, args: Sequence[Traced], value: int = 0) -> Any:
        """Checks an operation's widths, and returns its value, simplified if possible."""
        widths = [arg.bits for arg in args]
        if (bits := TABLE[op].typing(widths, value)) is None:
            raise TypeError(f"{op} cannot take words of {', '.join(map(str, widths))} bits")
        node = Node(op, bits, tuple([arg.position for arg in args]), value)
        simplified = simpler(self, node)
        return self.record(node) if simplified is None else simplified

    def copy(self, node: Node, args: Sequence[Traced]) -> Any:
        """Adds a node of another graph to this one, with these values as its arguments."""
        return self.add(node.op, args, node.value) if args else self.record(node)

    def finish(self, signature: Signature, roots: Sequence[Traced]) -> Graph:
        """Returns the graph of the nodes that the roots depend on."""
        live = {root.position for root in roots}
        for position in range(max(live), -1, -1):
            if position in live:
                live.update(self.nodes[position].args)
        moved = {old: new for new, old in enumerate(sorted(live))}
        kept = (self.nodes[old] for old in moved)
        nodes = (Node(op, bits, tuple([moved[a] for a in args]), v) for op, bits, args, v in kept)
        positions = tuple(moved[root.position] for root in roots)
        return Graph(signature, tuple(nodes), positions, tuple(self._settings))


# Given a node and its arguments in the new trace, returns its replacement, or None to keep it.
Rule = Callable[[Trace, Node, list[Any]], Any]


def trace(function: Callable[..., Any], signature: Signature) -> Graph:
    """Returns the graph of a function that takes a word for each input of the signature.

    The function returns a word for each output. It may return more, such as flags that nobody
    wants, and the nodes that only those need are dropped.
    """
    recording = Trace()
    inputs = [
        recording.record(Node(Op.INPUT, port.format.bits, (), position))
        for position, port in enumerate(signature.inputs)
    ]
    given = function(*inputs)
    words = (given if isinstance(given, tuple | list) else [given])[: len(signature.outputs)]
    pairs = zip(words, signature.outputs, strict=True)
    roots = [word.resized(max(word.bits, port.format.bits)) for word, port in pairs]
    return _without_unused_settings(recording.finish(signature, roots))


def _without_unused_settings(graph: Graph) -> Graph:
    """Returns the graph with only the settings that its nodes read, renumbered.

    Lowering never renumbers them again, since a compiled loop is given them all.
    """
    nodes, settings = list(graph.nodes), list[int]()
    for position, node in enumerate(nodes):
        if node.op is Op.SETTING:
            nodes[position] = node._replace(value=len(settings))
            settings.append(graph.settings[node.value])
    return graph._replace(nodes=tuple(nodes), settings=tuple(settings))


def rewritten(graph: Graph, rule: Rule, as_root: Callable[[Any], Any] = lambda x: x) -> Graph:
    """Returns a copy of the graph in which the rule has had the chance to replace each node.

    A rule may stand something else in for a word, such as its two halves. `as_root` then gives
    the word that holds an output.
    """
    recording, roots = replayed(graph, rule)
    return recording.finish(graph.signature, list(map(as_root, roots)))


def replayed(graph: Graph, rule: Rule) -> tuple[Trace, list[Any]]:
    """Records the graph again under the rule, and returns that recording and the roots' values."""
    recording, values = Trace(graph.settings), list[Any]()
    for node in graph.nodes:
        args = [values[arg] for arg in node.args]
        made = rule(recording, node, args)
        values.append(recording.copy(node, args) if made is None else made)
    return recording, [values[root] for root in graph.roots]


def inline(graph: Graph, *inputs: Word) -> tuple[Word, ...]:
    """Copies the graph into the inputs' trace, and returns its outputs for those inputs.

    The inputs and the outputs have the widths of their ports.
    """
    recording, values = inputs[0].trace, list[Any]()
    for node in graph.nodes:
        if node.op is Op.INPUT:
            fmt = graph.signature.inputs[node.value].format
            word = inputs[node.value].resized(fmt.bits)
            values.append(word.resized(node.bits, fmt.is_signed_integer))
        elif node.op is Op.SETTING:
            values.append(recording.setting(graph.settings[node.value], node.bits))
        else:
            values.append(recording.copy(node, [values[arg] for arg in node.args]))
    pairs = zip(graph.roots, graph.signature.outputs, strict=True)
    return tuple(values[root].resized(port.format.bits) for root, port in pairs)
