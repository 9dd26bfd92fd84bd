"""Seeded random programs on a mesh that are as deep as a model's, each in two spellings."""

import random
from dataclasses import dataclass

LOCATIONS = ("Cell", "Edge", "Vertex")
TABLES = {
    "Cell": ("C2E", "C2V", "C2E2C"),
    "Edge": ("E2C", "E2V"),
    "Vertex": ("V2E", "V2C"),
}


@dataclass(frozen=True)
class Stage:
    name: str
    location: str
    value: str


@dataclass(frozen=True)
class DeepProgram:
    stages: list[Stage]

    def inputs(self) -> dict[str, str]:
        """Expressions that vary from point to point, so that branches do."""
        values = {}
        for location in LOCATIONS:
            values[input_on(location)] = f"sin(float(3 * index({location}) + index(K)))"
            values[weight_on(location)] = f"0.2 + 0.1 * sin(float(index({location})))"
        return values

    def text(self, stores_every_name: bool) -> str:
        last = self.stages[-1]
        parameters = [f"{input_on(each)}: float64[{each}, K]" for each in LOCATIONS]
        parameters += [f"{weight_on(each)}: float64[{each}]" for each in LOCATIONS]
        lines = [f"fencil deep({', '.join(parameters)}, out: float64[{last.location}, K]) {{"]
        for stage in self.stages[:-1]:
            if stores_every_name:
                lines.append(f"  temporary {stage.name}: float64[{stage.location}, K];")
            lines.append(f"  {stage.name} {'<-' if stores_every_name else '='} {stage.value};")
        return "\n".join([*lines, f"  out <- {last.value};", "}\n"])


def input_on(location: str) -> str:
    return f"x_{location.lower()}"


def weight_on(location: str) -> str:
    return f"w_{location.lower()}"


def from_neighbors(choose: random.Random, name: str, location: str) -> tuple[str, str]:
    """A location, and a value there that reads `name` at its neighbors."""
    target, table = choose.choice(
        [(at, table) for at in LOCATIONS for table in TABLES[at] if table[-1] == location[0]]
    )
    forms = [
        f"sum(({name} * {weight_on(location)})[{table}])",
        f"sum({name}[{table}]) * {weight_on(target)}",
        f"max_over({name}[{table}]) * 0.5 + min_over({name}[{table}]) * 0.5",
    ]
    if table == "E2V":
        forms.append(f"({name}[E2V[1]] - {name}[E2V[0]]) * w_edge")
        forms.append(f"if x_edge > 0 then {name}[E2V[0]] else {name}[E2V[1]]")
    return target, choose.choice(forms)


def in_column(choose: random.Random, name: str, other: str) -> str:
    """A value on the location of `name`."""
    return choose.choice(
        [
            f"0.5 * {name} + 0.25 * {other}",
            f"if {name} > {other} then {name} * 0.9 else {other} - 0.1 * {name}",
            f"maximum(0, minimum(1, {name} / (abs({other}) + 1)))",
            f"if {name} > 0.3 then exp(-{name}) else {name} * {other} / (1 + {other} * {other})",
            f"if K > 0 then 0.5 * ({name} + {name}[K - 1]) else {name}",
            f"scan(fn(above, x) -> 0.5 * above + 0.5 * x, {choose.choice(['true', 'false'])}, "
            f"0.0)({name})",
            f"{name} - sum({name}, K) / (2 * hi(out, K))",
        ]
    )


def deep_program(seed: int) -> DeepProgram:
    """Each stage reads the one before, and often an earlier one as well."""
    choose = random.Random(seed)
    stages: list[Stage] = []
    location = choose.choice(LOCATIONS)
    name = input_on(location)

    def earlier_on(at: str) -> str:
        names = [input_on(at), *(stage.name for stage in stages[:-1] if stage.location == at)]
        return choose.choice(names[-4:])

    for number in range(choose.randint(5, 50)):
        if choose.random() < 0.55:
            location, value = from_neighbors(choose, name, location)
            if choose.random() < 0.4:
                value = f"0.5 * ({value}) + 0.5 * {earlier_on(location)}"
        else:
            value = in_column(choose, name, earlier_on(location))
        name = f"s{number}"
        stages.append(Stage(name, location, value))
    return DeepProgram(stages)
