"""The vector Laplacian of a wind on a mesh. Usage: python nabla2.py [GRID.nc]"""

import sys
from pathlib import Path

import numpy as np

import fencil

mesh = fencil.Mesh(sys.argv[1] if len(sys.argv) > 1 else "icosahedral:R2B4")
nabla2 = fencil.load(Path(__file__).parent.parent / "nabla2.fen", mesh).nabla2

# The other parameters are named like variables of the grid, which has the element axis last.
geometry = {name: mesh.variable(name).T.astype(float) for name in nabla2.parameters[2:]}
wind = np.cos(mesh.variable("elat")) * mesh.variable("zonal_normal_primal_edge")
vn = np.outer(wind, np.linspace(1, 40, 80))
out = np.empty_like(vn)

nabla2(vn=vn, out=out, **geometry)
print(f"largest value: {np.abs(out).max():.6e}")
