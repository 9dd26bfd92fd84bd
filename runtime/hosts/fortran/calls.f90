! One fencil with its arguments.
module fencil_calls
  use fencil_bindings
  use fencil_c_api
  use fencil_fields
  use fencil_handles
  use fencil_layouts
  use fencil_modules
  use fencil_scalars
  use fencil_strings
  implicit none
  private

  type, extends(handle), public :: fencil_call
    private
    ! Whether anything was bound since the last run. All ranks must have bound something, or none.
    logical :: rebound = .true.
  contains
    procedure :: create, free, set, get, get_field, freeze, clear, initialize
    procedure :: restart => restart_from
    procedure :: compile, is_compiling, run, stop_when, label, save, append, get_statistic
    procedure, private :: bind_float32, bind_float64, bind_int8, &
                          bind_int16, bind_int32, bind_int64, bind_bool, bind_field
    generic :: bind => bind_float32, bind_float64, bind_int8, &
                       bind_int16, bind_int32, bind_int64, bind_bool, bind_field
  end type

  abstract interface
    integer(c_int) function stop_function(context) bind(c)
      import
      type(c_ptr), value :: context
    end function
  end interface

contains

  subroutine create(self, module, entry, options, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    type(fencil_module), intent(in) :: module
    character(*), intent(in), optional :: entry, options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_entry, c_options
    type(c_ptr) :: object
    call make_optional(c_entry, entry)
    call make_list(c_options, options)
    call restart(self, present(stat))
    call derive(self, module)
    object = c_null_ptr
    if (may_join(self)) call note(self, fencil_call_create(module%c_handle(), &
                                  c_entry%pointers(1), c_options%pointers, object))
    call adopt(self, object)
    call self%check(stat, errmsg)
  end subroutine

  subroutine free(self, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call release(self, fencil_call_free, stat, errmsg)
  end subroutine

  ! No rank can stay out of a run. After a binding the ranks first agree on whether to start it; at
  ! other times that would be a barrier in every step, so a rank with a failure runs along.
  subroutine run(self, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (self%rebound) call agree(self)
    if (.not. failed(self) .or. (has_peers(self) .and. .not. self%rebound)) then
      self%rebound = .false.
      call note(self, fencil_call_run(self%c_handle()))
    end if
    call self%check(stat, errmsg)
  end subroutine

  ! A run asks `test` between the rounds of a loop, and ends if it returns anything but 0.
  subroutine stop_when(self, test, context, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    procedure(stop_function), optional :: test
    type(c_ptr), intent(in), optional :: context
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_funptr) :: c_test
    type(c_ptr) :: c_context
    c_test = c_null_funptr
    c_context = c_null_ptr
    if (present(test)) c_test = c_funloc(test)
    if (present(context)) c_context = context
    call note(self, fencil_call_stop_when(self%c_handle(), c_test, c_context))
    call self%check(stat, errmsg)
  end subroutine

  subroutine compile(self, background, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    logical, intent(in), optional :: background
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (may_join(self)) &
      call note(self, fencil_call_compile(self%c_handle(), flag(background, .false.)))
    call self%check(stat, errmsg)
  end subroutine

  logical function is_compiling(self)
    class(fencil_call), intent(in) :: self
    integer(c_int) :: compiling
    compiling = 0
    is_compiling = fencil_call_is_compiling(self%c_handle(), compiling) == fencil_ok
    if (is_compiling) is_compiling = compiling /= 0
  end function

  subroutine initialize(self, values, sizes, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in), optional :: values(:), sizes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_values, c_sizes
    call make_list(c_values, values)
    call make_list(c_sizes, sizes)
    self%rebound = .true.
    if (may_join(self)) &
      call note(self, fencil_call_initialize(self%c_handle(), c_values%pointers, c_sizes%pointers))
    call self%check(stat, errmsg)
  end subroutine

  subroutine restart_from(self, path, values, sizes, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: path
    character(*), intent(in), optional :: values(:), sizes(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_values, c_sizes
    call make_list(c_values, values)
    call make_list(c_sizes, sizes)
    self%rebound = .true.
    if (may_join(self)) call note(self, &
      fencil_call_restart(self%c_handle(), c_string(path), c_values%pointers, c_sizes%pointers))
    call self%check(stat, errmsg)
  end subroutine

  subroutine set(self, name, value, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    class(*), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    self%rebound = .true.
    call set_scalar(self, name, value)
    call self%check(stat, errmsg)
  end subroutine

  subroutine get(self, name, value, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    class(*), intent(inout) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call get_scalar(self, name, value)
    call self%check(stat, errmsg)
  end subroutine

  subroutine freeze(self, name, frozen, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    logical, intent(in), optional :: frozen
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call note(self, fencil_call_freeze(self%c_handle(), c_string(name), flag(frozen, .true.)))
    call self%check(stat, errmsg)
  end subroutine

  subroutine clear(self, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    self%rebound = .true.
    call note(self, fencil_call_clear(self%c_handle()))
    call self%check(stat, errmsg)
  end subroutine

  subroutine get_field(self, name, field, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    type(fencil_field), intent(inout) :: field
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: object
    object = c_null_ptr
    call restart(field, present(stat))
    call inherit(self, field)
    call note(self, fencil_call_get_field(self%c_handle(), c_string(name), object))
    ! A failure is kept before the field inherits it, so that both handles have the same one.
    call self%check()
    call derive(field, self)
    call adopt(field, object)
    if (present(stat)) call field%check(stat)
    call self%check(stat, errmsg)
  end subroutine

  subroutine save(self, files, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: files(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_files
    call make_list(c_files, files)
    if (may_join(self)) &
      call note(self, fencil_call_save(self%c_handle(), c_files%pointers, 0_c_int))
    call self%check(stat, errmsg)
  end subroutine

  subroutine label(self, name, labels, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name, labels(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_labels
    call make_list(c_labels, labels)
    if (may_join(self)) &
      call note(self, fencil_call_label(self%c_handle(), c_string(name), c_labels%pointers))
    call self%check(stat, errmsg)
  end subroutine

  subroutine append(self, files, options, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: files(:)
    character(*), intent(in), optional :: options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_files, c_options
    call make_list(c_files, files)
    call make_list(c_options, options)
    if (may_join(self)) call note(self, &
      fencil_call_append(self%c_handle(), c_files%pointers, c_options%pointers, 0_c_int))
    call self%check(stat, errmsg)
  end subroutine

  subroutine get_statistic(self, name, value, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    real(c_double), intent(out) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    value = 0
    if (may_join(self)) &
      call note(self, fencil_call_statistic(self%c_handle(), c_string(name), value))
    call self%check(stat, errmsg)
  end subroutine

  subroutine bind_field(self, name, field, stat, errmsg)
    class(fencil_call), intent(inout) :: self
    character(*), intent(in) :: name
    type(fencil_field), intent(in) :: field
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    self%rebound = .true.
    call inherit(self, field)
    call note(self, fencil_call_bind_field(self%c_handle(), c_string(name), field%c_handle()))
    call self%check(stat, errmsg)
  end subroutine

  subroutine bind_float32(self, name, array, axes, count, origin, halo_before, halo_after, &
                          stat, errmsg)
    real(c_float), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_float64(self, name, array, axes, count, origin, halo_before, halo_after, &
                          stat, errmsg)
    real(c_double), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_int8(self, name, array, axes, count, origin, halo_before, halo_after, &
                       stat, errmsg)
    integer(c_int8_t), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_int16(self, name, array, axes, count, origin, halo_before, halo_after, &
                        stat, errmsg)
    integer(c_int16_t), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_int32(self, name, array, axes, count, origin, halo_before, halo_after, &
                        stat, errmsg)
    integer(c_int32_t), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_int64(self, name, array, axes, count, origin, halo_before, halo_after, &
                        stat, errmsg)
    integer(c_int64_t), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  subroutine bind_bool(self, name, array, axes, count, origin, halo_before, halo_after, &
                       stat, errmsg)
    logical(c_bool), pointer, intent(in) :: array(..)
    include "bind.inc"
  end subroutine

  pure integer(c_int) function flag(value, default)
    logical, intent(in), optional :: value
    logical, intent(in) :: default
    flag = merge(1_c_int, 0_c_int, default)
    if (present(value)) flag = merge(1_c_int, 0_c_int, value)
  end function
end module
