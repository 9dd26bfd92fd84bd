/* fencil's C interface. It is C99, and everything else is built on it.
 *
 *   fencil_runtime_create(NULL, &runtime);
 *   fencil_module_load(runtime, NULL, "smooth.fen", NULL, &module);
 *   fencil_call_create(module, "smooth", NULL, &call);
 *   fencil_call_bind(call, "u", &(fencil_array){u, FENCIL_FLOAT64, 2, {rows, columns}});
 *   for (int step = 0; step < steps; ++step) fencil_call_run(call);
 *
 * Errors.  A function that can fail returns a status, and fencil_last_error() has the message. It
 * then leaves its results as they were. Nothing here prints or exits.
 *
 * Handles.  Each is freed by its own function, in any order: a handle keeps alive what it was made
 * from. Freeing NULL does nothing.
 *
 * Options and other lists.  These are arrays of "name=value" that end with NULL. NULL is the empty
 * list. Truth values are "true" and "false".
 *
 * Text.  A `const char**` result lasts until the same thread's next call of a function that has
 * one.
 *
 * Threads.  Any function may be called from any thread, on any handle. Those on one call take
 * turns, so threads that are to run at once each need a call of their own.
 *
 * Ranks.  With a communicator, the functions marked "Collective" must be called by all its ranks in
 * the same order, from one thread, and fail on all if they fail on one. Those that bind a
 * parameter send nothing, but between two runs all ranks must bind or set something, or none.
 * Ranks that give a collective function different programs, files, values or sizes get an error.
 *
 * Forks.  A fork waits up to five seconds for other threads to leave these functions. If one has
 * not, every function fails in the child, and freeing does nothing there.
 */
#ifndef FENCIL_FENCIL_H
#define FENCIL_FENCIL_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum fencil_status {
  FENCIL_OK = 0,
  /* A wrong program, value, array, table or file. */
  FENCIL_ERROR = 1,
  /* Wrong whatever the data: a null pointer, a handle of another kind, an unknown option. */
  FENCIL_BAD_USAGE = 2,
  FENCIL_OUT_OF_MEMORY = 3,
  /* A fault of fencil itself. */
  FENCIL_INTERNAL_ERROR = 4,
  /* The host has stopped the work; see fencil_call_stop_when and fencil_session_interrupt. */
  FENCIL_INTERRUPTED = 5
} fencil_status;

/* The message of this thread's last failure: "[place: ]error: cause[\nexcerpt][\nnote: text]...".
 * Never NULL. */
const char* fencil_last_error(void);

/* One more fact about a failure, or what to do about the failure. */
typedef struct fencil_note {
  const char* text;
  /* The kind of a remedy whose words depend on the interface, or else NULL. The kinds are:
   *
   * - choose-entry, give-mesh, give-include-folder, give-import-folder, enable-profile and
   *   save-profile, which have no argument;
   * - give-size, give-mesh-or-size and choose-size, whose argument is the name of an axis;
   * - give-table and replace-table, whose argument is the name of a connectivity;
   * - redeclare and define, whose argument is the name that the error is about;
   * - use-horizontal-layout and try-tuning, in profiles.
   *
   * More may follow. */
  const char* remedy;
  /* The remedy's arguments. The list ends with NULL. */
  const char* const* arguments;
} fencil_note;

/* The parts of a message. A text that is absent is empty. */
typedef struct fencil_diagnostic {
  const char* file;
  /* Both count from 1, and are 0 if the fault has no line. */
  int32_t line;
  int32_t column;
  /* The line of the source, and under it a line that marks the fault. */
  const char* excerpt;
  const char* cause;
  /* NULL, unless Clang or a host has finished the message. The message then has this text in place
   * of the place, the cause and the excerpt. */
  const char* report;
  const fencil_note* notes;
  int32_t note_count;
} fencil_diagnostic;

/* The parts of fencil_last_error(). Never NULL. Both last until this thread's next failure. */
const fencil_diagnostic* fencil_last_diagnostic(void);
/* 1 if every rank has had that failure, as with a collective function; 0 if only this one knows. */
int fencil_last_error_is_shared(void);
/* "major.minor.patch" */
const char* fencil_version(void);

typedef struct fencil_runtime fencil_runtime;
typedef struct fencil_mesh fencil_mesh;
typedef struct fencil_module fencil_module;
typedef struct fencil_field fencil_field;
typedef struct fencil_call fencil_call;
typedef struct fencil_session fencil_session;

/* ---- Arrays ---------------------------------------------------------------------------------- */

/* Element types. A bool is one byte, 0 or 1. */
enum {
  FENCIL_BOOL = 1,
  FENCIL_INT8,
  FENCIL_INT16,
  FENCIL_INT32,
  FENCIL_INT64,
  FENCIL_UINT8,
  FENCIL_UINT16,
  FENCIL_UINT32,
  FENCIL_UINT64,
  FENCIL_FLOAT32,
  FENCIL_FLOAT64
};

enum { FENCIL_MAX_RANK = 7 };

/* Flags of an array. */
enum {
  /* It may not be an output. */
  FENCIL_READ_ONLY = 1,
  /* `strides` is given. Otherwise the array is dense, with the last axis contiguous. */
  FENCIL_STRIDED = 2,
  /* It is this rank's part of a Cartesian field, and `halo_before` and `halo_after` are given. */
  FENCIL_DECOMPOSED = 4,
  /* After each contiguous row, the bytes up to the next multiple of 64 are padding, which a run may
   * set to zero. A large output with short rows is then written without being read. */
  FENCIL_PADDED = 8
};

/* Describes the host's memory. Axes are in the order in which the parameter declares them. Start
 * from zeros: all members after `shape` may stay so. */
typedef struct fencil_array {
  /* The first element along every axis. */
  void* data;
  int32_t type;
  int32_t rank;
  int64_t shape[FENCIL_MAX_RANK];
  int64_t flags;
  /* In bytes, of either sign. 0 repeats an input along that axis. */
  int64_t strides[FENCIL_MAX_RANK];
  /* The index of the first element along each axis: what `lo(field, axis)` gives. Along a location
   * it is 0, unless the call is partial. */
  int64_t origin[FENCIL_MAX_RANK];
  /* If not 0, the location is stored in blocks of so many elements, `block_stride` bytes apart, as
   * in ICON's (nproma, nlev, nblks). Its `shape` is the number of elements, and its stride that
   * within a block. Needs FENCIL_STRIDED. */
  int64_t block;
  int64_t block_stride;
  /* The layers of the array that other ranks own, and that a run overwrites with their values. What
   * the ranks own must tile a box, which is the field; `origin` places each array in it. */
  int64_t halo_before[FENCIL_MAX_RANK];
  int64_t halo_after[FENCIL_MAX_RANK];
  /* Must be 0. */
  int64_t reserved[8];
} fencil_array;

/* ---- Runtime: threads, ranks and caches ------------------------------------------------------ */

/* threads=N       At most so many. The default is every core, or this rank's share of them.
 * cache=DIR       The folder of compiled code. The default is $FENCIL_CACHE_DIR, else `fencil` in
 *                 the user's cache folder. `off` uses none.
 * cache_bytes=N   Its size limit. The default is $FENCIL_CACHE_BYTES, else 256 MiB.
 * mpi=true        Collective: use all ranks if a launcher has started several, and start MPI if
 *                 the host has not. Without a launcher it does nothing. A launcher of several
 *                 processes that MPI does not join is an error.
 * distribute=large|always|never, partition=slabs|blocks   How owned fields are divided.
 * profile=true    Measure every call, for fencil_runtime_profile. $FENCIL_PROFILE does so too.
 * symbols=true    Tell perf and gdb of compiled code, which is then never freed. The default is
 *                 true if $FENCIL_SYMBOLS is 1.
 * remedy=KIND=TEXT   The host's own words for a kind of remedy (see fencil_note), in errors and in
 *                 profiles. "{0}" stands for the argument. It may be repeated. Once one is given,
 *                 the kinds that are left out get words that name no interface. */
fencil_status fencil_runtime_create(const char* const* options, fencil_runtime** runtime);
/* Collective. Works on a duplicate of the host's communicator, which is given as a Fortran handle:
 * MPI_Comm_c2f(comm). */
fencil_status fencil_runtime_create_mpi(int communicator, const char* const* options,
                                        fencil_runtime** runtime);
/* Collective. Frees the duplicate, and ends MPI if this runtime started it. With several ranks,
 * nothing collective works afterwards. Freeing a runtime never does this, since that is not
 * collective. */
fencil_status fencil_runtime_finalize(fencil_runtime* runtime);
void fencil_runtime_free(fencil_runtime* runtime);

/* Any of the results may be NULL. */
fencil_status fencil_runtime_info(const fencil_runtime* runtime, int* threads, int* rank,
                                  int* ranks);
/* Why this process cannot keep compiled code on disk, and what to do about it; "" if it can. A
 * cache that cannot be used fails no other function, and only costs the time to compile again. This
 * function makes the folder and tries to write to it, so it may be called before anything is
 * compiled. */
fencil_status fencil_runtime_cache_problem(const fencil_runtime* runtime, const char** text);
/* Collective. Returns the first rank's status that is not FENCIL_OK, with its message. A rank that
 * has failed by itself may call this in place of any collective function but fencil_call_run, and
 * the others then fail there. Ranks that succeed must have the same `message`, which may be NULL.
 */
fencil_status fencil_runtime_agree(fencil_runtime* runtime, fencil_status status,
                                   const char* message);
/* Collective. Fails on all ranks unless they give the same `value`. The message names the
 * `subject`, such as "number of steps", and shows two values that differ. */
fencil_status fencil_runtime_compare(fencil_runtime* runtime, const char* subject,
                                     const char* value);

/* ---- Meshes ---------------------------------------------------------------------------------- */

/* Collective. `source` is an ICON, MPAS or UGRID file, "icosahedral:RnBk" or "torus:NxM"; or NULL,
 * for a mesh that has only the tables that it is given.
 *
 * colorize=false  Look for no lattice.
 * lattice=FILE    A lookup table in place of the built-in ones. */
fencil_status fencil_mesh_create(fencil_runtime* runtime, const char* source,
                                 const char* const* options, fencil_mesh** mesh);
void fencil_mesh_free(fencil_mesh* mesh);

/* The next three must come before the mesh is first used by a module. */

/* Copies a table of integers, (element, slot), which replaces any that the mesh has. `base` is the
 * number of the first element, 0 or 1. A missing neighbor is -1, or also 0 with base 1. Rows
 * of FENCIL_NO_ROW at either end are ones that the host does not have: a read that is certain to
 * need one is an error. */
enum { FENCIL_NO_ROW = INT32_MIN };
fencil_status fencil_mesh_set_table(fencil_mesh* mesh, const char* connectivity,
                                    const fencil_array* table, int base);
/* The same from "table.npy" or "grid.nc:variable". `from` and `to` are the locations at its ends.
 */
fencil_status fencil_mesh_read_table(fencil_mesh* mesh, const char* connectivity, const char* from,
                                     const char* to, const char* file);
/* For a mesh that the host has decomposed: the global number, counted from `base`, and the owning
 * rank of each of this rank's elements of a location, halo included. Both are arrays of integers,
 * and are copied. Tables and arrays are then local, in this order. Programs still see global
 * numbers, from 0. */
fencil_status fencil_mesh_set_owners(fencil_mesh* mesh, const char* location,
                                     const fencil_array* numbers, const fencil_array* owners,
                                     int base);

/* Of "Cell", "Edge" or "Vertex"; on a decomposed mesh, of this rank's elements. */
fencil_status fencil_mesh_count(fencil_mesh* mesh, const char* location, int64_t* count);
/* These two give read-only views, which last as long as the mesh. A table counts from 0. */
fencil_status fencil_mesh_table(fencil_mesh* mesh, const char* connectivity, fencil_array* table);
fencil_status fencil_mesh_variable(fencil_mesh* mesh, const char* name, fencil_array* variable);
/* What `fencil mesh` prints. */
fencil_status fencil_mesh_describe(fencil_mesh* mesh, const char** text);
/* Writes an ICON grid file and the lookup table in use. Either path may be NULL. */
fencil_status fencil_mesh_save(fencil_mesh* mesh, const char* grid_path, const char* lattice_path);
/* The same, but the grid is numbered along its lattice, as by `fencil mesh --renumber`. */
fencil_status fencil_mesh_save_renumbered(fencil_mesh* mesh, const char* grid_path,
                                          const char* lattice_path);
/* Writes a file beside the mesh's file, as `fencil mesh --prepare` does, with which each rank of a
 * later run reads only its own slice. Call it in one process. */
fencil_status fencil_mesh_prepare(fencil_mesh* mesh);

/* ---- Modules: the fencils of one source text ------------------------------------------------- */

/* Collective. `mesh` may be NULL. Checks each fencil for which the mesh has the tables.
 *
 * check=false           Check a fencil, and use the mesh, only when a call is made.
 * language=fen|cpp      By default it is C++ if its name ends in .cpp, .cc, .cxx or .hpp, or if it
 *                       is no .fen file and has both `#include` and `FENCIL`.
 * define=NAME[=VALUE]   For C++, as -D. It may be repeated.
 * include=FOLDER        As -I: where imports and C++ headers are looked for. It may be repeated. */
fencil_status fencil_module_load(fencil_runtime* runtime, fencil_mesh* mesh, const char* path,
                                 const char* const* options, fencil_module** module);
/* Collective. The same from text. Messages call it `name`, which may be NULL. Its imports
 * are looked for in the working directory. */
fencil_status fencil_module_parse(fencil_runtime* runtime, fencil_mesh* mesh, const char* text,
                                  const char* name, const char* const* options,
                                  fencil_module** module);

/* A file that a text was generated from. It need not exist, since only `text` is read. */
typedef struct fencil_source_file {
  const char* name;
  const char* text;
} fencil_source_file;

/* From its byte `offset` up to the next origin, a generated text came from the bytes `begin` up to
 * `end` of the file with that index. With `file` -1, it came from no file. */
typedef struct fencil_origin {
  int64_t offset;
  int64_t file;
  int64_t begin;
  int64_t end;
} fencil_origin;

/* Fencil text that a program has made of its user's files. */
typedef struct fencil_generated_text {
  const char* text;
  /* What messages call the parts that have no origin. It may be NULL. */
  const char* name;
  const fencil_source_file* files;
  int64_t file_count;
  /* In the order of their offsets. */
  const fencil_origin* origins;
  int64_t origin_count;
  /* A list of "name=original", for the parameters whose own names the language does not allow.
   * Calls, their errors and their profiles know such a parameter by its original name. */
  const char* const* names;
} fencil_generated_text;

/* Collective. As fencil_module_parse, but errors, plans, profiles and symbols for perf and gdb show
 * the user's files. Everything is copied. A reload forgets the origins and the names. */
fencil_status fencil_module_parse_generated(fencil_runtime* runtime, fencil_mesh* mesh,
                                            const fencil_generated_text* text,
                                            const char* const* options, fencil_module** module);

/* The code is freed with the module and the last of its calls. */
void fencil_module_free(fencil_module* module);

/* Collective. Takes new `text`, or with NULL reads the module's file again. Imports and C++ headers
 * are read again too. It compiles what the module's calls need, which switch at their next run;
 * runs in flight end with the old code. If the text is wrong, or does not fit what a call has
 * bound, everything stays as it was. `changed` may be NULL. */
fencil_status fencil_module_reload(fencil_module* module, const char* text, int* changed);

/* The name of fencil number `index`, counted from 0; NULL past the last. */
fencil_status fencil_module_entry(const fencil_module* module, int index, const char** name);
/* Warning number `index`, counted from 0; NULL past the last. A warning is about a program that
 * works, but probably not as it was meant, such as one with `power(x, 4 / 3)`. Warnings are added
 * whenever a fencil is checked or fencil_call_initialize reads an expression, and a reload that
 * changes the text starts anew. `message` has the form of an error's, with "warning" for "error".
 * `parts` may be NULL. Both last until this thread's next call of this function. */
fencil_status fencil_module_warning(const fencil_module* module, int index, const char** message,
                                    const fencil_diagnostic** parts);
/* The ends of a standard or declared connectivity; both NULL if there is none of that name. */
fencil_status fencil_module_connectivity(const fencil_module* module, const char* name,
                                         const char** from, const char** to);
/* Collective. What `fencil ir` prints after `pass`. `values` and `sizes` are those of
 * fencil_call_initialize, but may leave out anything. `options` are a call's. */
fencil_status fencil_module_print(fencil_module* module, const char* entry, const char* pass,
                                  const char* const* values, const char* const* sizes,
                                  const char* const* options, const char** text);
/* The name of pass number `index`; NULL past the last. */
const char* fencil_pass_name(int index);

/* ---- Owned fields: in the layout that runs fastest, and divided among ranks ------------------ */

/* Collective. Zeros of a `type` such as "float64[Edge, K]", for any module on the same mesh.
 * `sizes` has "K=80" for each axis that the mesh does not fix.
 *
 * layout=vertical|horizontal   The axis with unit stride.
 * replicated=true              Every rank has all of it. */
fencil_status fencil_field_create(fencil_module* module, const char* type, const char* const* sizes,
                                  const char* const* options, fencil_field** field);
void fencil_field_free(fencil_field* field);

/* Collective. Both take an array of the field's type and shape, numbered as the mesh is, and whole
 * on each rank; on a decomposed mesh, with this rank's elements. */
fencil_status fencil_field_copy_from(fencil_field* field, const fencil_array* array);
fencil_status fencil_field_copy_to(const fencil_field* field, const fencil_array* array);
/* Collective. Writes it to a file as fencil_call_save does. It goes by the name of the parameter
 * that it was taken from, or else by "field". */
fencil_status fencil_field_save(const fencil_field* field, const char* file);
/* Its type and shape, and its memory, which lasts as long as the field. `data` is NULL if the field
 * is distributed or in lattice order. `axes` gets their names, joined by commas, and may be NULL.
 */
fencil_status fencil_field_view(const fencil_field* field, fencil_array* array, const char** axes);

/* ---- Calls: one fencil with its arguments ---------------------------------------------------- */

/* Collective. `entry` may be NULL if the module has one fencil, not counting imported ones.
 *
 * strict=true, interpret=true, check=true, autotune=true, layout=...   As the command's flags.
 * partial=true   An array may hold any range of the elements of its location, from its `origin` on.
 *                Not with blocks, owned fields or a decomposed mesh.
 *
 * One of the next three makes the call compute a derivative too, with respect to the parameters
 * that wrt=a,b,... lists. The call then has more parameters, which are bound like the others.
 *
 * gradient=s     Of the scalar output `s`. It goes to "a.gradient", and so on.
 * vjp=u,v,...    The same for the sum of those outputs, weighted by "u.cotangent" and so on.
 * jvp=u,v,...    The change "u.tangent" of each output that follows from "a.tangent" and so on.
 * steps=N              The derivative goes through N runs of the fencil.
 * checkpoint_bytes=N   The memory that a gradient may take for the states of one loop. */
fencil_status fencil_call_create(fencil_module* module, const char* entry,
                                 const char* const* options, fencil_call** call);
/* Waits for a compilation in the background. */
void fencil_call_free(fencil_call* call);

/* Each component of a tuple is a parameter here, named like "pair[0]". */
typedef struct fencil_parameter {
  /* NULL past the last. This and `axes` last as text results do. */
  const char* name;
  /* Joined by commas. */
  const char* axes;
  int32_t type;
  int32_t rank;
  int32_t is_output;
  /* 1 if it is a field that is divided among ranks. */
  int32_t is_distributed;
} fencil_parameter;

fencil_status fencil_call_parameter(fencil_call* call, int index, fencil_parameter* parameter);
/* The name of its fencil. */
fencil_status fencil_call_entry(fencil_call* call, const char** name);

/* For a host whose arrays have named dimensions: which is which axis of the parameter, by the rules
 * for netCDF files. `dimensions` are "name=extent", and `attributes` those of their coordinates,
 * such as "0:units=Pa" for the first. For each axis, `places` gets a position or -1. */
fencil_status fencil_call_match_dimensions(fencil_call* call, const char* name,
                                           const char* const* dimensions,
                                           const char* const* attributes, int32_t* places);

/* A binding lasts until the next for that name. One that fails leaves the parameter unbound.
 * Binding other memory with the same shape and strides is cheap, and compiles nothing. */

/* The memory is used in place, and must last for as long as it is bound and the call is run. With
 * rank 0 it is a scalar, which each run reads or writes there. */
fencil_status fencil_call_bind(fencil_call* call, const char* name, const fencil_array* array);
fencil_status fencil_call_bind_field(fencil_call* call, const char* name, fencil_field* field);
/* Copies a scalar of `type`. It must fit the parameter's type, but may be rounded to a float. A
 * scalar output that is not set starts as 0. */
fencil_status fencil_call_set_scalar(fencil_call* call, const char* name, int type,
                                     const void* value);
fencil_status fencil_call_set_double(fencil_call* call, const char* name, double value);
fencil_status fencil_call_set_integer(fencil_call* call, const char* name, int64_t value);
/* If `frozen` is not 0, the scalar is a constant in the code. Each new value of it then compiles.
 */
fencil_status fencil_call_freeze(fencil_call* call, const char* name, int frozen);
/* Unbinds everything, and lets go of owned fields. What has been compiled is kept. */
fencil_status fencil_call_clear(fencil_call* call);

/* Collective. Binds a new owned field or scalar, as `fencil run` does, to each parameter that is in
 * `values` or is unbound. `values` are "name=VALUE", with a number, an expression, "file.npy" or
 * "file.nc:variable". `sizes` are "K=80". What stays bound gives sizes as a file does, and
 * expressions may use it, unless it is an array with axes. */
fencil_status fencil_call_initialize(fencil_call* call, const char* const* values,
                                     const char* const* sizes);

/* Collective. As fencil_call_initialize, but the run goes on from the netCDF file at `path`. Each
 * output that the file has takes the last record of its namesake, whatever `values` say. So does
 * an input that has no other value. It is an error if the file lacks an output that the fencil
 * reads before it writes it, or if such a field is bound already. */
fencil_status fencil_call_restart(fencil_call* call, const char* path, const char* const* values,
                                  const char* const* sizes);

/* Collective. Compiles now what the next run would. With `background` not 0 it returns at once, and
 * a failure is reported by the next compile or run; among ranks it does not go to the background.
 */
fencil_status fencil_call_compile(fencil_call* call, int background);
/* Whether a compilation is under way in the background. A run would wait for it. */
fencil_status fencil_call_is_compiling(fencil_call* call, int* compiling);

/* Collective. Runs the fencil once, after compiling it if need be. On a failure nothing has been
 * written, unless the fault depends on a result of the same run. */
fencil_status fencil_call_run(fencil_call* call);

/* Collective. Runs the fencil `steps` times, as if its statements stood in a `for`. That is faster
 * than as many calls if it hands fields on, as in `{u, before} <- {next, u}`. `after_step` may be
 * NULL. It gets the number of steps that are done, and must not look at the fields or use this
 * call. On large fields several steps run at a time, and it is then called for each when all of
 * them are done. */
typedef void (*fencil_step_function)(void* context, int64_t steps_done);
fencil_status fencil_call_run_steps(fencil_call* call, int64_t steps,
                                    fencil_step_function after_step, void* context);

/* While a run is in a `for` or a `while`, its thread calls `stop` every few milliseconds, between
 * two rounds. If that returns anything but 0 on any rank, the run ends on all of them with
 * FENCIL_INTERRUPTED. The outputs are then as the last whole round left them, and the call can be
 * run again. NULL, the default, never stops. Within `stop`, the other functions of this call fail.
 *
 * A process that runs alone also asks within a statement, once it has not asked for a second. The
 * run then stops when the round is whole. It stops at once, with its outputs partly written, if
 * `stop` returns FENCIL_STOP_NOW, if the program has an `iterate` that may be endless, or if it has
 * no loop and reads nothing that it writes. */
enum { FENCIL_STOP_NOW = -0x7fffffff };
typedef int (*fencil_stop_function)(void* context);
fencil_status fencil_call_stop_when(fencil_call* call, fencil_stop_function stop, void* context);
/* Only within `stop`: the share of the run that is done, from 0 to 1. It counts the steps and the
 * rounds of the `for` loops that are running. */
fencil_status fencil_call_progress(fencil_call* call, double* share);

/* The scalar as a `type`, which it must fit. */
fencil_status fencil_call_get_scalar(fencil_call* call, const char* name, int type, void* value);
fencil_status fencil_call_get_double(fencil_call* call, const char* name, double* value);
fencil_status fencil_call_get_integer(fencil_call* call, const char* name, int64_t* value);
/* A new handle on the owned field that is bound to `name`. */
fencil_status fencil_call_get_field(fencil_call* call, const char* name, fencil_field** field);

/* Says what the argument that is bound to `name` is, for the netCDF files that it goes into. The
 * labels last until the parameter is bound again. Here K stands for any axis but a location.
 *
 * units=TEXT, long_name=TEXT, standard_name=TEXT   The attributes of the field's variable.
 * K:name=TEXT        The name of the dimension.
 * K:values=NUMBERS   The dimension's coordinate, separated by blanks.
 * K:ATTRIBUTE=TEXT   An attribute of that coordinate, as in "K:units=Pa". */
fencil_status fencil_call_label(fencil_call* call, const char* name, const char* const* labels);

/* Collective. Writes parameters to files, "name=file.npy", "name=file.nc[:variable]" or
 * "name=file.png[:K=3]", and replaces those only once all are complete. With `dry_run` not 0 it
 * only checks that it could. */
fencil_status fencil_call_save(fencil_call* call, const char* const* files, int dry_run);

/* Collective. Adds a record to each history, "name=file.nc[:variable]", and makes the file if need
 * be. That takes the time of one record, and no failure or kill harms an earlier one. With
 * `dry_run` not 0 it only checks that it could, after more steps.
 *
 * time=NAME|NUMBER   The record's time, which must increase. The default is a scalar output called
 *                    `time`. If there is none, the time counts steps.
 * time_units=TEXT    The units of the time, such as "seconds since 2000-01-01".
 * steps=N            For a time that counts steps, those since the last record. The default is 1.
 */
fencil_status fencil_call_append(fencil_call* call, const char* const* files,
                                 const char* const* options, int dry_run);

/* Collective. The program after a pass, for the arguments that are bound. */
fencil_status fencil_call_print(fencil_call* call, const char* pass, const char** text);

/* Collective. Figures since the call was created, summed over the ranks unless it says otherwise.
 *
 * compile_ms      This rank's time from source to callable code, the last time.
 * threads         That this rank's runs use.
 * steps           The whole steps that have run, on each rank. A run is one step.
 * steps_at_a_time How many steps the last fencil_call_run_steps ran in one pass over memory.
 * compilations, disk_hits, memory_hits   How often code was generated, or found in a cache.
 * assigned, colorized                    Mesh elements, and those that colorized kernels computed.
 * reordered_bytes Copied because the call mixes host arrays with owned fields on a mesh.
 * messages, message_bytes                Exchanges between ranks.
 * field_bytes     The memory behind the owned fields that are bound, on the rank with the most. */
fencil_status fencil_call_statistic(fencil_call* call, const char* name, double* value);

/* ---- Profiles -------------------------------------------------------------------------------- */

/* Collective. What the runtime's calls have measured, on all ranks, as JSON. With `clear` not 0,
 * counting starts again. */
fencil_status fencil_runtime_profile(fencil_runtime* runtime, int clear, const char** json);
/* Each of `profiles` is such JSON, or the path of a file that has it; several are the ranks of one
 * run. `format` is "text", "json", "html" or "trace"; NULL goes by the end of `path`. The report is
 * written to `path` and given as `text`, either of which may be NULL. */
fencil_status fencil_profile_render(const char* const* profiles, const char* format,
                                    const char* path, const char** text);
/* A table of the changes between two profiles, each JSON or a path. */
fencil_status fencil_profile_compare(const char* before, const char* after, const char** text);

/* ---- Sessions: `fencil repl` without its terminal -------------------------------------------- */

/* Both are called on the thread that evaluates, and must not use the session. */
typedef void (*fencil_write_function)(void* context, const char* text);
typedef void (*fencil_progress_function)(void* context, int64_t steps_done, int64_t steps);

/* `progress` may be NULL. The runtime must have one rank. */
fencil_status fencil_session_create(fencil_runtime* runtime, fencil_write_function write,
                                    fencil_progress_function progress, void* context,
                                    fencil_session** session);
void fencil_session_free(fencil_session* session);

/* Reloads the watched files that have changed, and then takes `input`, which may be empty.
 *
 * color=true    Output may have a terminal's codes for colors.
 * columns=N     The terminal's width. Without it, plots have no preview.
 * name=TEXT, line=N   Where messages say that the input starts. Imports are looked for beside it.
 * include=FOLDER      Where else imports and C++ headers are looked for. It may be repeated. */
fencil_status fencil_session_evaluate(fencil_session* session, const char* input,
                                      const char* const* options);
/* Whether the input goes on in another line. */
fencil_status fencil_session_needs_more(fencil_session* session, const char* input,
                                        int* needs_more);
/* `words` are lines, each of which may replace `text` from byte `start` on. */
fencil_status fencil_session_complete(fencil_session* session, const char* text, int* start,
                                      const char** words);
/* Stops the evaluation that is under way, after its step if that overwrites a field; a second time,
 * at once. A loop stops after its round. It may be called from a signal handler. */
void fencil_session_interrupt(fencil_session* session);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
