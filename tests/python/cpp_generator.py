"""Random scalar C++ functions with mixed types and control flow, and no undefined behavior."""

import random

INTEGERS = [
    "bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long",
]
FLOATS = ["float", "double"]
LITERALS = ["0", "1", "3", "7U", "-2", "100L", "250", "40000UL", "true", "'c'"]


class Generator:
    """Signed integers wrap, so g++ needs -fwrapv."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.variables = {"a": "int", "b": "unsigned", "x": "float", "y": "double"}
        self.names = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def integer(self, depth):
        names = [name for name, kind in self.variables.items() if kind in INTEGERS]
        if depth == 0:
            return self.pick(*names, *names, self.pick(*LITERALS))
        p, q = self.integer(depth - 1), self.integer(depth - 1)
        return self.pick(
            lambda: f"({p} {self.pick(*'+-*&|^')} {q})",
            lambda: f"({p} {self.pick(*'/%')} (({q} & 15) + 1))",
            lambda: f"({p} {self.pick('<<', '>>')} ({q} & 7))",
            lambda: f"({self.pick(*'-~!')} {p})",
            lambda: f"static_cast<{self.pick(*INTEGERS)}>({p})",
            lambda: f"static_cast<int>(std::fmin(std::fmax({self.number(depth - 1)}, -1e6), 1e6))",
            lambda: self.condition(depth - 1),
            lambda: f"({self.condition(depth - 1)} ? {p} : {q})",
        )()

    def number(self, depth):
        if depth == 0:
            return self.pick(*self.variables, "0.1", "1.5F")
        p, q = self.number(depth - 1), self.number(depth - 1)
        return self.pick(
            lambda: f"({p} {self.pick(*'+-*')} {q})",
            lambda: f"({p} / {self.pick('3.0', '0.7F')})",
            lambda: f"static_cast<{self.pick(*FLOATS)}>({p})",
            lambda: f"({self.condition(depth - 1)} ? {p} : {q})",
            lambda: self.integer(depth),
        )()

    def condition(self, depth):
        test = (
            f"({self.number(depth)} {self.pick('<', '<=', '>', '==', '!=')} {self.number(depth)})"
        )
        if depth > 0 and self.random.random() < 0.4:
            return f"({test} {self.pick('&&', '||')} {self.condition(depth - 1)})"
        return test

    def value_for(self, kind):
        return self.integer(2) if kind in INTEGERS else self.number(2)

    def block(self, depth, in_loop):
        outer = dict(self.variables)
        text = " ".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 4)))
        self.variables = outer
        return f"{{ {text} }}"

    def loop(self, counter, depth):
        """The body cannot name the counter, so the loop ends."""
        limit = self.pick("3", "3", f"({self.integer(1)} & 3)", f"3 && {self.condition(0)}")
        step = self.pick(f"a += {counter};", f"y += kPrimes[{counter}];")
        body = f"{{ {step} {self.block(depth - 1, True)} }}"
        return self.pick(
            f"for (int {counter} = 0; {counter} < {limit}; ++{counter}) {body}",
            f"for (int {counter} = 0; {counter} < {limit}; ++{counter}) {body}",
            f"{{ int {counter} = 0; while ({counter}++ < {limit}) {body} }}",
            f"{{ int {counter} = 0; do {body} while (++{counter} < {limit}); }}",
        )

    def statement(self, depth, in_loop):
        self.names += 1
        name, roll = f"v{self.names}", self.random.random()
        if depth > 0 and roll < 0.25:
            condition, taken = self.condition(1), self.block(depth - 1, in_loop)
            return f"if {condition} {taken} else {self.block(depth - 1, in_loop)}"
        if depth > 0 and roll < 0.4:
            return self.loop(name, depth)
        if depth > 0 and roll < 0.47:
            labels = "".join(
                f" {label}: {self.block(depth - 1, in_loop)} {self.pick('break;', '')}"
                for label in self.random.sample(["case 0", "case 1", "default"], 3)
            )
            return f"switch ({self.integer(1)} & 3) {{{labels} }}"
        if roll < 0.57:
            jump = self.pick(f"return {self.number(1)};", *["break;", "continue;"] * in_loop)
            return f"if {self.condition(1)} {jump}"
        if roll < 0.72:
            kind = self.pick(*INTEGERS, *FLOATS)
            text = f"{kind} {name} = {self.value_for(kind)};"
            self.variables[name] = kind
            return text
        target, kind = self.pick(*self.variables.items())
        return f"{target} {self.pick('=', '+=', '-=', '*=')} {self.value_for(kind)};"

    def function(self, name):
        body = "\n  ".join(self.statement(2, False) for _ in range(6))
        return f"CASE({name}) {{\n  {body}\n  return 0.0 + {' + '.join(self.variables)};\n}}\n"
