! Meshes, with elements counted from 1.
module fencil_meshes
  use fencil_c_api
  use fencil_handles
  use fencil_runtimes
  use fencil_strings
  use fencil_tables
  use fencil_views
  implicit none
  private

  type, extends(handle), public :: fencil_mesh
  contains
    procedure :: create, free, read_table, get_count, get_table, describe
    procedure, private :: table32, table64, blocked_table, table_pair, owners32, owners64
    procedure, private :: variable1, variable2
    generic :: set_table => table32, table64, blocked_table, table_pair
    generic :: set_owners => owners32, owners64
    generic :: get_variable => variable1, variable2
  end type

contains

  subroutine create(self, runtime, source, options, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    type(fencil_runtime), intent(in) :: runtime
    character(*), intent(in), optional :: source, options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_source, c_options
    type(c_ptr) :: object
    call make_optional(c_source, source)
    call make_list(c_options, options)
    call restart(self, present(stat))
    call derive(self, runtime)
    object = c_null_ptr
    if (may_join(self)) call note(self, fencil_mesh_create(runtime%c_handle(), &
                                  c_source%pointers(1), c_options%pointers, object))
    call adopt(self, object)
    call self%check(stat, errmsg)
  end subroutine

  subroutine free(self, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call release(self, fencil_mesh_free, stat, errmsg)
  end subroutine

  subroutine table32(self, connectivity, table, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity
    integer(c_int32_t), intent(in) :: table(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_table(self, connectivity, int(table, c_int64_t))
    call self%check(stat, errmsg)
  end subroutine

  subroutine table64(self, connectivity, table, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity
    integer(c_int64_t), intent(in) :: table(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_table(self, connectivity, table)
    call self%check(stat, errmsg)
  end subroutine

  subroutine blocked_table(self, connectivity, table, count, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity
    integer(c_int32_t), intent(in) :: table(:, :, :)
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_blocked_table(self, connectivity, table, count)
    call self%check(stat, errmsg)
  end subroutine

  subroutine table_pair(self, connectivity, idx, blk, count, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity
    integer(c_int32_t), intent(in) :: idx(:, :, :), blk(:, :, :)
    integer, intent(in) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_blocked_table(self, connectivity, idx, count, blk)
    call self%check(stat, errmsg)
  end subroutine

  subroutine read_table(self, connectivity, from, to, file, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity, from, to, file
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call note(self, fencil_mesh_read_table(self%c_handle(), c_string(connectivity), &
                                           c_string(from), c_string(to), c_string(file)))
    call self%check(stat, errmsg)
  end subroutine

  subroutine owners32(self, location, numbers, owners, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: location
    integer(c_int32_t), intent(in) :: numbers(:), owners(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_owners(self, location, int(numbers, c_int64_t), owners)
    call self%check(stat, errmsg)
  end subroutine

  subroutine owners64(self, location, numbers, owners, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: location
    integer(c_int64_t), intent(in) :: numbers(:)
    integer(c_int32_t), intent(in) :: owners(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call give_owners(self, location, numbers, owners)
    call self%check(stat, errmsg)
  end subroutine

  subroutine get_count(self, location, count, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: location
    integer, intent(out) :: count
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: wide
    wide = 0
    call note(self, fencil_mesh_count(self%c_handle(), c_string(location), wide))
    count = int(wide)
    call self%check(stat, errmsg)
  end subroutine

  subroutine get_table(self, connectivity, table, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: connectivity
    integer(c_int32_t), allocatable, intent(out) :: table(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array) :: view
    call note(self, fencil_mesh_table(self%c_handle(), c_string(connectivity), view))
    table = int(values_of(view), c_int32_t) + 1_c_int32_t
    call self%check(stat, errmsg)
  end subroutine

  subroutine variable1(self, name, values, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: values(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array) :: view
    view = variable(self, name, 1)
    values = reshape(values_of(view), view%shape(:1))
    call self%check(stat, errmsg)
  end subroutine

  subroutine variable2(self, name, values, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: values(:, :)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    values = values_of(variable(self, name, 2))
    call self%check(stat, errmsg)
  end subroutine

  ! A view of the mesh's variable. The view is empty on a failure.
  type(c_array) function variable(self, name, dimensions) result(view)
    class(fencil_mesh), intent(inout) :: self
    character(*), intent(in) :: name
    integer, intent(in) :: dimensions
    character(40) :: numbers
    call note(self, fencil_mesh_variable(self%c_handle(), c_string(name), view))
    if (view%rank == dimensions) return
    write (numbers, "(i0, a, i0)") view%rank, ", and the array has rank ", dimensions
    call refuse(self, fencil_error, "`" // trim(name) // "` has rank " // trim(numbers))
    view = c_array()
  end function

  subroutine describe(self, text, stat, errmsg)
    class(fencil_mesh), intent(inout) :: self
    character(:), allocatable, intent(out) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    call note(self, fencil_mesh_describe(self%c_handle(), address))
    text = ""
    if (c_associated(address)) call read_string(address, text)
    call self%check(stat, errmsg)
  end subroutine
end module
