// Usage: nabla2 nabla2.fen [GLOBAL_GRID.nc]
// A solid-body rotation is an eigenvector of the vector Laplacian, with the value -2 / radius^2.
#include <fencil/fencil.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { levels = 20 };
static const double radius = 6371229;

static void check(fencil_status status) {
  if (status == FENCIL_OK) return;
  fprintf(stderr, "%s\n", fencil_last_error());
  exit(1);
}

static const double* variable(fencil_mesh* mesh, const char* name) {
  fencil_array view;
  check(fencil_mesh_variable(mesh, name, &view));
  return view.data;
}

int main(int argc, char** argv) {
  fencil_runtime* runtime;
  fencil_mesh* mesh;
  fencil_module* module;
  fencil_call* nabla2;
  int64_t edges;
  check(fencil_runtime_create(NULL, &runtime));
  check(fencil_mesh_create(runtime, argc > 2 ? argv[2] : "icosahedral:R2B4", NULL, &mesh));
  check(fencil_module_load(runtime, mesh, argc > 1 ? argv[1] : "nabla2.fen", NULL, &module));
  check(fencil_call_create(module, "nabla2", NULL, &nabla2));
  check(fencil_mesh_count(mesh, "Edge", &edges));

  const double* latitude = variable(mesh, "elat");
  const double* eastward = variable(mesh, "zonal_normal_primal_edge");
  double* vn = calloc(edges * levels, sizeof *vn);
  double* out = calloc(edges * levels, sizeof *out);
  for (int64_t e = 0; e < edges; ++e)
    for (int k = 0; k < levels; ++k) vn[e * levels + k] = (k + 1) * cos(latitude[e]) * eastward[e];

  // The geometry comes from the mesh. Then the host's arrays take the place of two fields.
  check(
      fencil_call_initialize(nabla2, (const char*[]){"vn=0", NULL}, (const char*[]){"K=1", NULL}));
  check(fencil_call_bind(nabla2, "vn", &(fencil_array){vn, FENCIL_FLOAT64, 2, {edges, levels}}));
  check(fencil_call_bind(nabla2, "out", &(fencil_array){out, FENCIL_FLOAT64, 2, {edges, levels}}));
  check(fencil_call_run(nabla2));

  double product = 0, norm = 0;
  for (int64_t i = 0; i < edges * levels; ++i) {
    product += vn[i] * out[i];
    norm += vn[i] * vn[i];
  }
  const double eigenvalue = product / norm * radius * radius;
  printf("eigenvalue: %.3f\n", eigenvalue);

  fencil_call_free(nabla2);
  fencil_module_free(module);
  fencil_mesh_free(mesh);
  fencil_runtime_free(runtime);
  free(vn);
  free(out);
  return fabs(eigenvalue + 2) < 0.05 ? 0 : 1;
}
