! Fields that the runtime owns.
module fencil_fields
  use fencil_arrays
  use fencil_c_api
  use fencil_handles
  use fencil_layouts
  use fencil_modules
  use fencil_strings
  implicit none
  private

  type, extends(handle), public :: fencil_field
  contains
    procedure :: create, free, get_shape
    procedure, private :: from_float32, from_float64, from_int8, &
                          from_int16, from_int32, from_int64, from_bool
    procedure, private :: to_float32, to_float64, to_int8, &
                          to_int16, to_int32, to_int64, to_bool
    generic :: copy_from => from_float32, from_float64, from_int8, &
                            from_int16, from_int32, from_int64, from_bool
    generic :: copy_to => to_float32, to_float64, to_int8, &
                          to_int16, to_int32, to_int64, to_bool
  end type

contains

  subroutine create(self, module, type, sizes, options, stat, errmsg)
    class(fencil_field), intent(inout) :: self
    type(fencil_module), intent(in) :: module
    character(*), intent(in) :: type
    character(*), intent(in), optional :: sizes(:), options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_sizes, c_options
    type(c_ptr) :: object
    call make_list(c_sizes, sizes)
    call make_list(c_options, options)
    call restart(self, present(stat))
    call derive(self, module)
    object = c_null_ptr
    if (may_join(self)) call note(self, fencil_field_create(module%c_handle(), c_string(type), &
                                  c_sizes%pointers, c_options%pointers, object))
    call adopt(self, object)
    call self%check(stat, errmsg)
  end subroutine

  subroutine free(self, stat, errmsg)
    class(fencil_field), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call release(self, fencil_field_free, stat, errmsg)
  end subroutine

  subroutine get_shape(self, shape, stat, errmsg)
    class(fencil_field), intent(inout) :: self
    integer, allocatable, intent(out) :: shape(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array) :: view
    type(c_ptr) :: axes
    call note(self, fencil_field_view(self%c_handle(), view, axes))
    shape = int(view%shape(:view%rank))
    call self%check(stat, errmsg)
  end subroutine

  subroutine copy(self, function, memory, axes, count)
    class(fencil_field), intent(inout) :: self
    procedure(fencil_field_copy_to) :: function
    type(layout), intent(in) :: memory
    character(*), intent(in), optional :: axes
    integer, intent(in), optional :: count
    character(:), allocatable :: declared, fault
    type(c_array) :: view, array
    type(c_ptr) :: names
    call note(self, fencil_field_view(self%c_handle(), view, names))
    if (.not. failed(self)) then
      call read_string(names, declared)
      call arrange(memory, declared, array, fault, axes, count)
      if (allocated(fault)) call refuse(self, fencil_error, "the array for the field " // fault)
    end if
    if (may_join(self)) call note(self, function(self%c_handle(), array))
  end subroutine

  subroutine from_float32(self, array, axes, count, stat, errmsg)
    real(c_float), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_float64(self, array, axes, count, stat, errmsg)
    real(c_double), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_int8(self, array, axes, count, stat, errmsg)
    integer(c_int8_t), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_int16(self, array, axes, count, stat, errmsg)
    integer(c_int16_t), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_int32(self, array, axes, count, stat, errmsg)
    integer(c_int32_t), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_int64(self, array, axes, count, stat, errmsg)
    integer(c_int64_t), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine from_bool(self, array, axes, count, stat, errmsg)
    logical(c_bool), target, intent(in) :: array(..)
    include "copy_from.inc"
  end subroutine

  subroutine to_float32(self, array, axes, count, stat, errmsg)
    real(c_float), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_float64(self, array, axes, count, stat, errmsg)
    real(c_double), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_int8(self, array, axes, count, stat, errmsg)
    integer(c_int8_t), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_int16(self, array, axes, count, stat, errmsg)
    integer(c_int16_t), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_int32(self, array, axes, count, stat, errmsg)
    integer(c_int32_t), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_int64(self, array, axes, count, stat, errmsg)
    integer(c_int64_t), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine

  subroutine to_bool(self, array, axes, count, stat, errmsg)
    logical(c_bool), target, intent(inout) :: array(..)
    include "copy_to.inc"
  end subroutine
end module
