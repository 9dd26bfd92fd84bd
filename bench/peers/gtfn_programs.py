"""The workloads as GT4Py programs. A fused one leaves it to gtfn which stages to store."""

from typing import Any

import gt4py.next as gtx
from gt4py.next import Dims, Field, exp, float64, int32, neighbor_sum, where

# gtfn's innermost loop runs along the first dimension, so X is the workloads' J, and Y their I.
X, Y = gtx.Dimension("X"), gtx.Dimension("Y")
K = gtx.Dimension("K", kind=gtx.DimensionKind.VERTICAL)
Cell, Edge, Vertex = gtx.Dimension("Cell"), gtx.Dimension("Edge"), gtx.Dimension("Vertex")
C2EDim, V2EDim, E2CDim, E2VDim = (
    gtx.Dimension(name, kind=gtx.DimensionKind.LOCAL) for name in ("C2E", "V2E", "E2C", "E2V")
)
C2E = gtx.FieldOffset("C2E", source=Edge, target=(Cell, C2EDim))
V2E = gtx.FieldOffset("V2E", source=Edge, target=(Vertex, V2EDim))
E2C = gtx.FieldOffset("E2C", source=Cell, target=(Edge, E2CDim))
E2V = gtx.FieldOffset("E2V", source=Vertex, target=(Edge, E2VDim))

Grid = Field[Dims[X, Y, K], float64]
PerEdge = Field[Dims[Edge], float64]
CellWeights = Field[Dims[Cell, C2EDim], float64]
VertexWeights = Field[Dims[Vertex, V2EDim], float64]

# By variant. A program takes the fencil's parameters and its own intermediates, by name.
Programs = dict[str, Any]


def hdiff(real: Any) -> Programs:
    Reals = Field[Dims[X, Y, K], real]

    @gtx.field_operator
    def laplacian(u: Reals) -> Reals:
        return real(4.0) * u - (u(Y - 1) + u(Y + 1) + u(X - 1) + u(X + 1))

    @gtx.field_operator
    def downhill(flux: Reals, rise: Reals) -> Reals:
        return where(flux * rise > real(0.0), real(0.0), flux)

    @gtx.field_operator
    def update(u: Reals, coeff: Reals, lap: Reals) -> Reals:
        east = downhill(lap(Y + 1) - lap, u(Y + 1) - u)
        north = downhill(lap(X + 1) - lap, u(X + 1) - u)
        return u - coeff * (east - east(Y - 1) + north - north(X - 1))

    @gtx.field_operator
    def diffused(u: Reals, coeff: Reals) -> Reals:
        return update(u, coeff, laplacian(u))

    def fused(u: Reals, coeff: Reals, out: Reals) -> None:
        diffused(u, coeff, out=out)

    def staged(u: Reals, coeff: Reals, out: Reals, lap: Reals) -> None:
        laplacian(u, out=lap)
        update(u, coeff, lap, out=out)

    return {"fused": fused, "staged": staged}


def tridiagonal() -> Programs:
    @gtx.scan_operator(axis=K, forward=True, init=(0.0, 0.0))
    def down(
        previous: tuple[float, float], lower: float, diagonal: float, upper: float, rhs: float
    ) -> tuple[float, float]:
        scale = 1.0 / (diagonal - lower * previous[0])
        return upper * scale, (rhs - lower * previous[1]) * scale

    @gtx.scan_operator(axis=K, forward=False, init=0.0)
    def up(below: float, factor: float, value: float) -> float:
        return value - factor * below

    def staged(
        lower: Grid, diagonal: Grid, upper: Grid, rhs: Grid, out: Grid, factor: Grid, value: Grid
    ) -> None:
        down(lower, diagonal, upper, rhs, out=(factor, value))
        up(factor, value, out=out)

    return {"staged": staged}


def moisture() -> Programs:
    @gtx.field_operator
    def tendency(t: Grid, p: Grid, q: Grid) -> Grid:
        over_water = exp(17.27 * (t - 273.15) / (t - 35.86))
        over_ice = exp(21.875 * (t - 273.15) / (t - 7.66))
        return (over_water - over_ice) * q**0.65 / (p * 0.00001) ** 0.2857

    def fused(t: Grid, p: Grid, q: Grid, out: Grid) -> None:
        tendency(t, p, q, out=out)

    return {"fused": fused}


def red_black() -> Programs:
    """GT4Py has no fold, so it is spared the residual. It has no strided domains either."""
    Plane = Field[Dims[X, Y], float64]
    AlongX, AlongY = Field[Dims[X], int32], Field[Dims[Y], int32]

    @gtx.field_operator
    def relaxed(u: Plane, f: Plane) -> Plane:
        return 0.25 * (u(Y - 1) + u(Y + 1) + u(X - 1) + u(X + 1) - f)

    @gtx.field_operator
    def red(u: Plane, f: Plane, odd_x: AlongX, odd_y: AlongY) -> Plane:
        return where(odd_x == odd_y, relaxed(u, f), u)

    @gtx.field_operator
    def black(u: Plane, f: Plane, odd_x: AlongX, odd_y: AlongY) -> Plane:
        return where(odd_x != odd_y, relaxed(u, f), u)

    def staged(u: Plane, f: Plane, half: Plane, odd_x: AlongX, odd_y: AlongY) -> None:
        red(u, f, odd_x, odd_y, out=half[1:-1, 1:-1])
        black(half, f, odd_x, odd_y, out=u[1:-1, 1:-1])

    return {"staged": staged}


def nabla() -> Programs:
    Edges, Vertices = Field[Dims[Edge, K], float64], Field[Dims[Vertex, K], float64]
    PerVertex = Field[Dims[Vertex], float64]

    @gtx.field_operator
    def average(p: Vertices) -> Edges:
        return 0.5 * (p(E2V[0]) + p(E2V[1]))

    @gtx.field_operator
    def integrate(
        middle: Edges, face_x: PerEdge, face_y: PerEdge, outward: VertexWeights, volume: PerVertex
    ) -> tuple[Vertices, Vertices]:
        flux_x = middle * face_x
        flux_y = middle * face_y
        return (
            neighbor_sum(flux_x(V2E) * outward, axis=V2EDim) / volume,
            neighbor_sum(flux_y(V2E) * outward, axis=V2EDim) / volume,
        )

    @gtx.field_operator
    def gradient(
        p: Vertices, face_x: PerEdge, face_y: PerEdge, outward: VertexWeights, volume: PerVertex
    ) -> tuple[Vertices, Vertices]:
        return integrate(average(p), face_x, face_y, outward, volume)

    def fused(
        p: Vertices,
        face_x: PerEdge,
        face_y: PerEdge,
        outward: VertexWeights,
        volume: PerVertex,
        out_x: Vertices,
        out_y: Vertices,
    ) -> None:
        gradient(p, face_x, face_y, outward, volume, out=(out_x, out_y))

    def staged(
        p: Vertices,
        face_x: PerEdge,
        face_y: PerEdge,
        outward: VertexWeights,
        volume: PerVertex,
        out_x: Vertices,
        out_y: Vertices,
        middle: Edges,
    ) -> None:
        average(p, out=middle)
        integrate(middle, face_x, face_y, outward, volume, out=(out_x, out_y))

    return {"fused": fused, "staged": staged}


def winds(entry: str) -> Programs:
    """The divergence, and the Laplacians that build on it."""
    levels = () if entry == "nabla2_level" else (K,)
    Cells = Field[Dims[(Cell, *levels)], float64]
    Edges = Field[Dims[(Edge, *levels)], float64]
    Vertices = Field[Dims[(Vertex, *levels)], float64]

    @gtx.field_operator
    def div_of(vn: Edges, div_w: CellWeights) -> Cells:
        return neighbor_sum(vn(C2E) * div_w, axis=C2EDim)

    @gtx.field_operator
    def curl_of(vn: Edges, curl_w: VertexWeights) -> Vertices:
        return neighbor_sum(vn(V2E) * curl_w, axis=V2EDim)

    @gtx.field_operator
    def combine(div: Cells, curl: Vertices, inv_dual: PerEdge, inv_primal: PerEdge) -> Edges:
        return (div(E2C[1]) - div(E2C[0])) * inv_dual - (curl(E2V[1]) - curl(E2V[0])) * inv_primal

    @gtx.field_operator
    def laplacian(
        vn: Edges, div_w: CellWeights, curl_w: VertexWeights, inv_dual: PerEdge, inv_primal: PerEdge
    ) -> Edges:
        return combine(div_of(vn, div_w), curl_of(vn, curl_w), inv_dual, inv_primal)

    def divergence(vn: Edges, div_w: CellWeights, out: Cells) -> None:
        div_of(vn, div_w, out=out)

    def fused(
        vn: Edges,
        div_w: CellWeights,
        curl_w: VertexWeights,
        inv_dual: PerEdge,
        inv_primal: PerEdge,
        out: Edges,
    ) -> None:
        laplacian(vn, div_w, curl_w, inv_dual, inv_primal, out=out)

    def staged(
        vn: Edges,
        div_w: CellWeights,
        curl_w: VertexWeights,
        inv_dual: PerEdge,
        inv_primal: PerEdge,
        out: Edges,
        div: Cells,
        curl: Vertices,
    ) -> None:
        div_of(vn, div_w, out=div)
        curl_of(vn, curl_w, out=curl)
        combine(div, curl, inv_dual, inv_primal, out=out)

    return {"fused": divergence} if entry == "divergence" else {"fused": fused, "staged": staged}


def programs_for(entry: str, dtype: str) -> Programs:
    """For nabla4 they are those of nabla2, to be called twice."""
    if entry.startswith("hdiff"):
        return hdiff(getattr(gtx, dtype))
    others = {each.__name__: each for each in (tridiagonal, moisture, red_black, nabla)}
    return others[entry]() if entry in others else winds(entry)
