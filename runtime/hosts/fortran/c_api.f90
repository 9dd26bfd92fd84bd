! The declarations of fencil.h that the module needs.
module fencil_c_api
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: fencil_ok = 0, fencil_error = 1, fencil_bad_usage = 2, &
                        fencil_out_of_memory = 3, fencil_internal_error = 4, &
                        fencil_interrupted = 5

  integer(c_int), parameter :: bool_type = 1, int8_type = 2, int16_type = 3, int32_type = 4, &
                               int64_type = 5, uint8_type = 6, uint16_type = 7, uint32_type = 8, &
                               float32_type = 10, float64_type = 11
  integer, parameter :: max_rank = 7
  integer(c_int64_t), parameter :: strided = 2, decomposed = 4

  type, bind(c) :: c_array
    type(c_ptr) :: data = c_null_ptr
    integer(c_int32_t) :: type = 0, rank = 0
    integer(c_int64_t) :: shape(max_rank) = 0, flags = 0, strides(max_rank) = 0
    integer(c_int64_t) :: origin(max_rank) = 0, block = 0, block_stride = 0
    integer(c_int64_t) :: halo_before(max_rank) = 0, halo_after(max_rank) = 0, reserved(8) = 0
  end type

  type, bind(c) :: c_parameter
    type(c_ptr) :: name, axes
    integer(c_int32_t) :: type, rank, is_output, is_distributed
  end type

  abstract interface
    subroutine destructor(object) bind(c)
      import
      type(c_ptr), value :: object
    end subroutine
  end interface
  procedure(destructor), bind(c) :: fencil_runtime_free, fencil_mesh_free, fencil_module_free, &
                                    fencil_field_free, fencil_call_free

  interface
    type(c_ptr) function fencil_last_error() bind(c)
      import
    end function
    type(c_ptr) function c_version() bind(c, name="fencil_version")
      import
    end function

    integer(c_int) function fencil_runtime_create(options, runtime) bind(c)
      import
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: runtime
    end function
    integer(c_int) function fencil_runtime_create_mpi(communicator, options, runtime) bind(c)
      import
      integer(c_int), value :: communicator
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: runtime
    end function
    integer(c_int) function fencil_runtime_finalize(runtime) bind(c)
      import
      type(c_ptr), value :: runtime
    end function
    integer(c_int) function fencil_runtime_info(runtime, threads, rank, ranks) bind(c)
      import
      type(c_ptr), value :: runtime
      integer(c_int), intent(inout) :: threads, rank, ranks
    end function
    integer(c_int) function fencil_runtime_cache_problem(runtime, text) bind(c)
      import
      type(c_ptr), value :: runtime
      type(c_ptr), intent(inout) :: text
    end function
    integer(c_int) function fencil_runtime_profile(runtime, clear, json) bind(c)
      import
      type(c_ptr), value :: runtime
      integer(c_int), value :: clear
      type(c_ptr), intent(inout) :: json
    end function
    integer(c_int) function fencil_profile_render(profiles, format, path, text) bind(c)
      import
      type(c_ptr), intent(in) :: profiles(*)
      type(c_ptr), value :: format, path
      type(c_ptr), intent(inout) :: text
    end function
    integer(c_int) function fencil_runtime_agree(runtime, status, message) bind(c)
      import
      type(c_ptr), value :: runtime
      integer(c_int), value :: status
      character(kind=c_char), intent(in) :: message(*)
    end function

    integer(c_int) function fencil_mesh_create(runtime, source, options, mesh) bind(c)
      import
      type(c_ptr), value :: runtime, source
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: mesh
    end function
    integer(c_int) function fencil_mesh_set_table(mesh, connectivity, table, base) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: connectivity(*)
      type(c_array), intent(in) :: table
      integer(c_int), value :: base
    end function
    integer(c_int) function fencil_mesh_read_table(mesh, connectivity, from, to, file) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: connectivity(*), from(*), to(*), file(*)
    end function
    integer(c_int) function fencil_mesh_set_owners(mesh, location, numbers, owners, base) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: location(*)
      type(c_array), intent(in) :: numbers, owners
      integer(c_int), value :: base
    end function
    integer(c_int) function fencil_mesh_count(mesh, location, count) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: location(*)
      integer(c_int64_t), intent(inout) :: count
    end function
    integer(c_int) function fencil_mesh_table(mesh, connectivity, table) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: connectivity(*)
      type(c_array), intent(inout) :: table
    end function
    integer(c_int) function fencil_mesh_variable(mesh, name, variable) bind(c)
      import
      type(c_ptr), value :: mesh
      character(kind=c_char), intent(in) :: name(*)
      type(c_array), intent(inout) :: variable
    end function
    integer(c_int) function fencil_mesh_describe(mesh, text) bind(c)
      import
      type(c_ptr), value :: mesh
      type(c_ptr), intent(inout) :: text
    end function

    integer(c_int) function fencil_module_load(runtime, mesh, path, options, module) bind(c)
      import
      type(c_ptr), value :: runtime, mesh
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: module
    end function
    integer(c_int) function fencil_module_parse(runtime, mesh, text, name, options, module) bind(c)
      import
      type(c_ptr), value :: runtime, mesh, name
      character(kind=c_char), intent(in) :: text(*)
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: module
    end function
    integer(c_int) function fencil_module_warning(module, index, message, parts) bind(c)
      import
      type(c_ptr), value :: module, parts
      integer(c_int), value :: index
      type(c_ptr), intent(inout) :: message
    end function
    integer(c_int) function fencil_module_reload(module, text, changed) bind(c)
      import
      type(c_ptr), value :: module, text
      integer(c_int), intent(inout) :: changed
    end function

    integer(c_int) function fencil_field_create(module, type, sizes, options, field) bind(c)
      import
      type(c_ptr), value :: module
      character(kind=c_char), intent(in) :: type(*)
      type(c_ptr), intent(in) :: sizes(*), options(*)
      type(c_ptr), intent(inout) :: field
    end function
    integer(c_int) function fencil_field_copy_from(field, array) bind(c)
      import
      type(c_ptr), value :: field
      type(c_array), intent(in) :: array
    end function
    integer(c_int) function fencil_field_copy_to(field, array) bind(c)
      import
      type(c_ptr), value :: field
      type(c_array), intent(in) :: array
    end function
    integer(c_int) function fencil_field_view(field, array, axes) bind(c)
      import
      type(c_ptr), value :: field
      type(c_array), intent(inout) :: array
      type(c_ptr), intent(inout) :: axes
    end function

    integer(c_int) function fencil_call_create(module, entry, options, call) bind(c)
      import
      type(c_ptr), value :: module, entry
      type(c_ptr), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: call
    end function
    integer(c_int) function fencil_call_parameter(call, index, parameter) bind(c)
      import
      type(c_ptr), value :: call
      integer(c_int), value :: index
      type(c_parameter), intent(inout) :: parameter
    end function
    integer(c_int) function fencil_call_bind(call, name, array) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: name(*)
      type(c_array), intent(in), optional :: array
    end function
    integer(c_int) function fencil_call_bind_field(call, name, field) bind(c)
      import
      type(c_ptr), value :: call, field
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function fencil_call_set_scalar(call, name, type, value) bind(c)
      import
      type(c_ptr), value :: call, value
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
    end function
    integer(c_int) function fencil_call_freeze(call, name, frozen) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: frozen
    end function
    integer(c_int) function fencil_call_clear(call) bind(c)
      import
      type(c_ptr), value :: call
    end function
    integer(c_int) function fencil_call_initialize(call, values, sizes) bind(c)
      import
      type(c_ptr), value :: call
      type(c_ptr), intent(in) :: values(*), sizes(*)
    end function
    integer(c_int) function fencil_call_compile(call, background) bind(c)
      import
      type(c_ptr), value :: call
      integer(c_int), value :: background
    end function
    integer(c_int) function fencil_call_is_compiling(call, compiling) bind(c)
      import
      type(c_ptr), value :: call
      integer(c_int), intent(inout) :: compiling
    end function
    integer(c_int) function fencil_call_run(call) bind(c)
      import
      type(c_ptr), value :: call
    end function
    integer(c_int) function fencil_call_stop_when(call, test, context) bind(c)
      import
      type(c_ptr), value :: call, context
      type(c_funptr), value :: test
    end function
    integer(c_int) function fencil_call_get_scalar(call, name, type, value) bind(c)
      import
      type(c_ptr), value :: call, value
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: type
    end function
    integer(c_int) function fencil_call_get_field(call, name, field) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(inout) :: field
    end function
    integer(c_int) function fencil_call_save(call, files, dry_run) bind(c)
      import
      type(c_ptr), value :: call
      type(c_ptr), intent(in) :: files(*)
      integer(c_int), value :: dry_run
    end function
    integer(c_int) function fencil_call_append(call, files, options, dry_run) bind(c)
      import
      type(c_ptr), value :: call
      type(c_ptr), intent(in) :: files(*), options(*)
      integer(c_int), value :: dry_run
    end function
    integer(c_int) function fencil_call_label(call, name, labels) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: name(*)
      type(c_ptr), intent(in) :: labels(*)
    end function
    integer(c_int) function fencil_call_restart(call, path, values, sizes) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(in) :: values(*), sizes(*)
    end function
    integer(c_int) function fencil_call_statistic(call, name, value) bind(c)
      import
      type(c_ptr), value :: call
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(inout) :: value
    end function
  end interface
end module
