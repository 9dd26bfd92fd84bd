"""Finds the innermost loops of the lattice kernels in x86-64 assembly, and says what they hold."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

KERNEL = re.compile(r"^\S*\.lattice\S*:.*?^\.Lfunc_end", re.MULTILINE | re.DOTALL)
ARITHMETIC = r"\tv?(?:add|sub|mul|div|fn?m(?:add|sub)\d+)"
VECTOR = re.compile(ARITHMETIC + r"p[sd]\t")
SCALAR = re.compile(ARITHMETIC + r"s[sd]\t")
# The second form is a gather that the code generator spelled out, one lane at a time.
GATHER = re.compile(r"\tvp?gather|\tv?(?:movhp[sd]|insertps)\t[^%]*\(")


@dataclass
class LoopCensus:
    loops: int
    # Instructions, in all of those loops together.
    vector: int
    scalar: int
    gathers: int

    @property
    def clean(self) -> bool:
        return self.vector > 0 and self.scalar == 0 and self.gathers == 0


def successors(kernel: str) -> tuple[list[str], list[set[int]]]:
    """The basic blocks, and where each may go next."""
    blocks = re.split(r"(?m)^(?=\.LBB)", re.sub(r"(?m)^(\tj\w+\t.*\n)", r"\1.LBB:\n", kernel))
    numbers = {block.split(":")[0]: n for n, block in enumerate(blocks)}
    edges = []
    for n, block in enumerate(blocks):
        targets = {numbers[label] for label in re.findall(r"\tj\w+\t(\.LBB\w+)", block)}
        falls_through = n + 1 < len(blocks) and not re.search(r"\t(?:jmp|ret)", block)
        edges.append(targets | {n + 1} if falls_through else targets)
    return blocks, edges


def innermost_loops(edges: list[set[int]], region: set[int]) -> Iterator[set[int]]:
    """Blocks may be placed in any order, so a loop is a cycle, and not a jump backwards."""

    def reached_from(start: int) -> set[int]:
        reached: set[int] = set()
        frontier = {start}
        while frontier:
            frontier = {to for block in frontier for to in edges[block] & region} - reached
            reached |= frontier
        return reached

    reach = {block: reached_from(block) for block in region}
    cycles = {frozenset(to for to in reach[block] if block in reach[to]) for block in region}
    for cycle in filter(None, cycles):
        entries = {
            to for block, tos in enumerate(edges) if block not in cycle for to in tos & cycle
        }
        yield from list(innermost_loops(edges, set(cycle) - {min(entries)})) or [set(cycle)]


def lattice_loops(assembly: str) -> LoopCensus:
    bodies = []
    for kernel in KERNEL.findall(assembly):
        blocks, edges = successors(kernel)
        for loop in innermost_loops(edges, set(range(len(blocks)))):
            bodies.append("".join(blocks[block] for block in loop))
    text = "".join(bodies)
    return LoopCensus(len(bodies), *(len(kind.findall(text)) for kind in (VECTOR, SCALAR, GATHER)))
