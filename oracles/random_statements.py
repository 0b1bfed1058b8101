"""Writes a random kernel as LLVM text: its variables, branches, loops and accesses to memory.

The kernel has a buffer for each type, which is a table with a column for each work-item. The first
SLOTS rows are inputs, and the others are outputs. A work-item keeps to its own column, so there is
no race. The last two parameters are a float and a number of turns.
"""

from oracles.random_expressions import Expressions
from oracles.random_values import SLOTS
from softfloat.codegen.ir.builder import Builder, constant, declared, definitions_of
from softfloat.codegen.ir.types import INT, LONG, VOID, Type, Value, pointer

ITEMS, GROUP = 8192, 32
FLOAT = Type("float")
_ARRAY = 4  # the length of a private array
_DEEPEST = 2  # how deep loops and branches nest
_LAYOUT = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
_BARRIER = declared("_Z7barrierj", VOID, [INT], "spir_func", "convergent nounwind")


class Variables:
    """Variables that live in allocas, as clang leaves them, or else in SSA values and phis."""

    def __init__(self, builder, kinds, in_memory):
        self.builder, self.kinds = builder, kinds
        self._places = [builder.emit(pointer(), f"alloca {x}") for x in kinds if in_memory]
        self._values = {}

    def __getitem__(self, number):
        if self._places:
            return self.builder.load(self.kinds[number], self._places[number])
        return self._values[number]

    def __setitem__(self, number, value):
        if self._places:
            self.builder.store(value, self._places[number])
        else:
            self._values = self._values | {number: value}

    def edge(self):
        """Returns the present block with the values that leave it, for `arrive`."""
        return {self.builder.block: self._values}

    def arrive(self, label, edges):
        """Begins a block that those edges lead to."""
        self.builder.begin(label)
        for number in next(iter(edges.values())):
            incoming = {block: values[number] for block, values in edges.items()}
            distinct = set(incoming.values())
            self[number] = self.builder.phi(incoming) if len(distinct) > 1 else distinct.pop()

    def begin_loop(self, header, latch):
        """Begins a loop's first block, and returns a function that writes its last."""
        builder = self.builder
        following = {i: Value(x.type, f"%{latch}.{i}") for i, x in self._values.items()}
        builder.jump(header)
        self.arrive(header, self.edge() | {latch: following})

        def close():
            builder.jump(latch)
            builder.begin(latch)
            for number, value in following.items():  # the phis have named these already
                builder.emit(VOID, f"{value.name} = bitcast {self[number]} to {value.type}")
            builder.jump(header)

        return close


class KernelWriter:
    """Writes one kernel, mostly in the first of the float types. `rows` has each buffer's size."""

    def __init__(self, random, kinds):
        self.random, self.kinds, self.builder = random, kinds, Builder()
        builder = self.builder
        self._buffers = {kind: builder.parameter(pointer(1)) for kind in (*kinds, INT)}
        self._scale, self._turns = builder.parameter(FLOAT), builder.parameter(INT)
        self.rows = dict.fromkeys(self._buffers, SLOTS)
        floats = [kinds[0], kinds[0], *kinds]
        self._variables = Variables(builder, floats + [INT] * _DEEPEST, random.random() < 0.5)
        self._floats = range(len(floats))  # the other variables count the turns of loops
        self._array = builder.emit(pointer(), f"alloca [{_ARRAY} x {kinds[0]}]")
        self._has_array = random.random() < 0.3
        self._item, self._cursor, self._counters = self._query("global_id"), 0, []
        self._write = Expressions(random, builder, kinds, self._leaf, random.random() < 0.25)

    def text(self):
        """Writes the kernel, and returns its module."""
        variables, random = self._variables, self.random
        for number, kind in enumerate(variables.kinds):
            is_zero = kind == INT or random.random() < 0.3
            variables[number] = Value(kind, "zeroinitializer") if is_zero else self._input(kind)
        for index in range(_ARRAY if self._has_array else 0):
            self.builder.store(self._input(self.kinds[0]), self._element(constant(INT, index)))
        self._statements(random.randint(3, 7), depth=0, may_store=True, is_uniform=True)
        for number in self._floats:
            self._output(variables[number])
        return self._module()

    def _module(self):
        """Returns the module, with the records of the parameters that an OpenCL driver needs."""
        names = [f"{x.format(signed=True).opencl}{x.lanes or ''}*" for x in self._buffers]
        types = [f'!"{name}"' for name in (*names, "float", "int")]
        records = {
            "addr_space": ["i32 1"] * len(names) + ["i32 0"] * 2,
            "access_qual": ['!"none"'] * len(types),
            "type": types,
            "base_type": types,
            "type_qual": ['!""'] * len(types),
        }
        attached = " ".join(f"!kernel_arg_{name} !{i}" for i, name in enumerate(records))
        nodes = "".join(f"!{i} = !{{{', '.join(x)}}}\n" for i, x in enumerate(records.values()))
        kernel = self.builder.define("k", convention="spir_kernel", attributes=attached)
        target = f'target datalayout = "{_LAYOUT}"\ntarget triple = "spir64"\n'
        return f"{target}{definitions_of([kernel])}\n{nodes}"

    def _query(self, name):
        symbol = f"_Z{len(name) + 4}get_{name}j"
        query = declared(symbol, LONG, [INT], "spir_func", "nounwind readnone")
        return self.builder.resized(self.builder.call(query, [constant(INT, 0)]), INT)

    def _cell(self, kind, row):
        """Returns the address of this work-item's value in a row of a buffer."""
        builder = self.builder
        start = builder.binary("mul", row, ITEMS) if isinstance(row, Value) else row * ITEMS
        return builder.address(kind, self._buffers[kind], builder.binary("add", self._item, start))

    def _element(self, index):
        kind = f"[{_ARRAY} x {self.kinds[0]}]"
        return self.builder.emit(pointer(), f"getelementptr {kind}, {self._array}, i32 0, {index}")

    def _index(self, count):
        """Returns an index below a power of two: a constant, a turn, or a converted float."""
        way = self.random.random()
        if way < 0.5:
            return constant(INT, self.random.randrange(count))
        if way < 0.8 and self._counters:
            return self.builder.binary("and", self._variables[self._counters[-1]], count - 1)
        integer = self.builder.lane(self._write.integer(self._kind(), 2), 0)
        return self.builder.binary("and", integer, count - 1)

    def _kind(self):
        return self.random.choice([self.kinds[0], *self.kinds])

    def _input(self, kind):
        """Loads the next input, so that an operation's operands tend to be neighbours."""
        self._cursor = row = (self._cursor + 1) % SLOTS
        if self._counters and self.random.random() < 0.8:
            moved = self.builder.binary("add", self._variables[self._counters[-1]], row)
            row = self.builder.binary("and", moved, SLOTS - 1)
        return self.builder.load(kind, self._cell(kind, row))

    def _leaf(self, kind):
        builder, way = self.builder, self.random.random()
        if way < 0.22:
            own = [number for number in self._floats if self._variables.kinds[number] == kind]
            return self._variables[self.random.choice(own)]
        if way < 0.26:
            return builder.load(kind, self._cell(kind, self._index(SLOTS)))
        if way < 0.30 and kind.lane == FLOAT:
            return builder.gathered([self._scale] * (kind.lanes or 1), kind.lanes)
        if way < 0.45 and self._has_array and kind == self.kinds[0]:
            return builder.load(kind, self._element(self._index(_ARRAY)))
        return self._input(kind)

    def _value(self, kind):
        return self._write.value(kind, self.random.choice([0, 1, 1, 1, 2, 2, 2, 3]))

    def _condition(self):
        return self.builder.lane(self._write.condition(self._kind(), 2), 0)

    def _output(self, value):
        """Stores a value in a row of its own or, in a loop, in one of two by turns."""
        row = self.rows[value.type]
        self.rows[value.type] += 2 if self._counters else 1
        if self._counters:
            parity = self.builder.binary("and", self._variables[self._counters[-1]], 1)
            row = self.builder.binary("add", parity, row)
        self.builder.store(value, self._cell(value.type, row))

    def _statements(self, count, depth, may_store, is_uniform):
        """Writes statements. `is_uniform` tells that a whole workgroup runs them together."""
        may_nest, inner = depth < _DEEPEST, (depth + 1, may_store, is_uniform)
        weights = {
            self._assign: 3,
            self._accumulate: 6 if self._counters else 1,
            self._show_values: 5 * may_store,
            self._show_integer: may_store,
            self._update_in_place: may_store,
            self._set_element: 3 * self._has_array,
            self._exchange: 0.7 * may_store * is_uniform,
            lambda: self._branch(depth + 1, may_store): 1.5 * may_nest,
            lambda: self._loop(*inner): 3 * may_nest,
        }
        for write in self.random.choices(list(weights), list(weights.values()), k=count):
            write()

    def _assign(self):
        number = self.random.choice(self._floats)
        self._variables[number] = self._value(self._variables.kinds[number])

    def _updated(self, old):
        """Returns a value after one more step of a sum, a product or a recurrence."""
        write, way = self._write, self.random.choice(["fadd", "fsub", "fmul", "dot", "horner"])
        if way in ("dot", "horner"):
            x, y = write.operands(old.type, 2, 2)
            return write.builtin("mad", *((x, y, old) if way == "dot" else (old, x, y)))
        return self.builder.binary(way, old, *write.operands(old.type, 2, 1))

    def _accumulate(self):
        number = self.random.choice(self._floats)
        self._variables[number] = self._updated(self._variables[number])

    def _update_in_place(self):
        """Changes an input, which a rewrite that computed this twice would change twice."""
        kind = self._kind()
        cell = self._cell(kind, self._index(SLOTS))
        self.builder.store(self._updated(self.builder.load(kind, cell)), cell)

    def _show_values(self):
        for value in [self._value(self._kind()) for _ in range(self.random.randint(1, 3))]:
            self._output(value)

    def _show_integer(self):
        self._output(self.builder.lane(self._write.integer(self._kind(), 2), 0))

    def _set_element(self):
        self.builder.store(self._value(self.kinds[0]), self._element(self._index(_ARRAY)))

    def _exchange(self):
        """Gives a variable the value that a neighbour has computed, through local memory."""
        builder, number = self.builder, self.random.choice(self._floats)
        kind = self._variables.kinds[number]
        shared, array = Value(pointer(3), f"@k.{kind.suffix}"), f"[{GROUP} x {kind}]"
        builder.variable(shared, "internal", f"{array} undef")

        def place(index):
            return builder.emit(shared.type, f"getelementptr {array}, {shared}, i32 0, {index}")

        own = self._query("local_id")
        builder.store(self._value(kind), place(own))
        builder.call(_BARRIER, [constant(INT, 1)])
        self._variables[number] = builder.load(kind, place(builder.binary("xor", own, 1)))
        builder.call(_BARRIER, [constant(INT, 1)])

    def _branch(self, depth, may_store):
        builder, variables = self.builder, self._variables
        then, otherwise, after = map(builder.label, ("then", "else", "after"))
        builder.branch(self._condition(), then, otherwise)
        start, ends = variables.edge(), {}
        for label, least in (then, 1), (otherwise, 0):
            variables.arrive(label, start)
            self._statements(self.random.randint(least, least + 1), depth, may_store, False)
            builder.jump(after)
            ends |= variables.edge()
        variables.arrive(after, ends)

    def _loop(self, depth, may_store, is_uniform):
        """Writes a counted loop, which may take no turn, and which a float may end early."""
        builder, variables, random = self.builder, self._variables, self.random
        own_turns = builder.load(INT, self._cell(INT, random.randrange(SLOTS)))
        turns = random.choice([constant(INT, random.randint(0, 4)), self._turns, own_turns])
        may_break, may_store = random.random() < 0.3, may_store and random.random() < 0.4
        is_uniform = is_uniform and turns != own_turns and not may_break
        header, latch, after = map(builder.label, ("loop", "latch", "after"))
        counter, exits = len(self._floats) + len(self._counters), {}

        def go_on_if(condition):
            builder.branch(condition, following := builder.label("body"), after)
            exits.update(variables.edge())
            builder.begin(following)

        variables[counter] = constant(INT, 0)
        self._counters.append(counter)
        close = variables.begin_loop(header, latch)
        go_on_if(builder.binary("icmp slt", variables[counter], turns))
        self._statements(random.randint(1, 2), depth, may_store, is_uniform)
        if may_break:
            go_on_if(self._condition())
        self._statements(random.randint(0, 1), depth, may_store, is_uniform)
        variables[counter] = builder.binary("add", variables[counter], 1)
        close()
        self._counters.pop()
        variables.arrive(after, exits)
