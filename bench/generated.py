"""Programs of about a given number of nodes. Every constant differs, so that little is shared."""

FIELD = "float64[I, J, K]"


def constant(n: int) -> str:
    return f"{0.25 + n * 1e-5:.5f}"


def interior(halo: int) -> str:
    return f"(I: {halo} .. hi(u, I) - {halo}, J: {halo} .. hi(u, J) - {halo})"


def shifted(name: str, n: int) -> str:
    """One of the 25 points around."""
    di, dj = n % 5 - 2, n // 5 % 5 - 2
    return f"{name}[I {'-+'[di >= 0]} {abs(di)}, J {'-+'[dj >= 0]} {abs(dj)}]"


def expression(nodes: int) -> str:
    """One statement: a sum of products of shifted inputs."""
    terms = [
        f"({shifted('u', n)} + {constant(n)}) * {shifted('v', n // 25)}"
        for n in range(max(1, (nodes - 60) // 4))
    ]
    while len(terms) > 1:
        terms = [f"({' + '.join(terms[n : n + 8])})" for n in range(0, len(terms), 8)]
    header = f"fencil expression(u: {FIELD}, v: {FIELD}, out: {FIELD})"
    return f"{header} {{\n  out @ {interior(2)} <- {terms[0]};\n}}\n"


def chain(nodes: int) -> str:
    """One statement: stencils on stencils, each of which widens the halo."""
    depth = nodes // 10
    lines = ["x0 = u;"]
    for n in range(depth):
        x = f"x{n}"
        lines.append(
            f"x{n + 1} = {constant(n)} * ({x}[I - 1] + {x}[I + 1] + {x}[J - 1] + {x}[J + 1]) - {x};"
        )
    lines.append(f"out @ {interior(depth)} <- x{depth};")
    return f"fencil chain(u: {FIELD}, out: {FIELD}) {{\n  " + "\n  ".join(lines) + "\n}\n"


def statements(nodes: int) -> str:
    """Many statements, each of which reads what the two before it wrote."""
    names = ["u", "v", "out"]
    lines = []
    for n in range(nodes * 4 // 25):
        older, newer, target = (names[(n + k) % 3] for k in range(3))
        slope = f"({shifted(newer, n)} - {constant(2 * n)}) * {older}"
        lines.append(f"{target} @ {interior(2)} <- {slope} + {constant(2 * n + 1)} * {newer};")
    header = f"fencil statements(u: {FIELD}, v: {FIELD}, out: {FIELD})"
    return f"{header} {{\n  " + "\n  ".join(lines) + "\n}\n"


SHAPES = {shape.__name__: shape for shape in (expression, chain, statements)}
