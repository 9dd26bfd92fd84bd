! Binds the host's memory to a parameter of a call.
module fencil_bindings
  use fencil_arrays
  use fencil_c_api
  use fencil_handles
  use fencil_layouts
  use fencil_strings
  implicit none
  private
  public :: bind_memory, unbind

contains

  subroutine bind_memory(call, name, memory, axes, count, origin, halo_before, halo_after)
    class(handle), intent(inout) :: call
    character(*), intent(in) :: name
    type(layout), intent(in) :: memory
    character(*), intent(in), optional :: axes
    integer, intent(in), optional :: count, origin(:), halo_before(:), halo_after(:)
    character(:), allocatable :: declared, fault
    type(c_array) :: array
    declared = ""
    if (present(axes) .or. present(count)) call find_axes(call, name, declared)
    if (allocated(declared)) then
      call arrange(memory, declared, array, fault, axes, count, origin, halo_before, halo_after)
    end if
    if (allocated(fault)) then
      call refuse(call, fencil_error, "the array for `" // trim(name) // "` " // fault)
      call unbind(call, name)
    else
      call note(call, fencil_call_bind(call%c_handle(), c_string(name), array))
    end if
  end subroutine

  ! Follows a refused binding, so that no run uses the memory that was to be replaced.
  subroutine unbind(call, name)
    class(handle), intent(inout) :: call
    character(*), intent(in) :: name
    call note(call, fencil_call_bind(call%c_handle(), c_string(name)))
  end subroutine

  ! Leaves `axes` unallocated if there is no such parameter, which fencil_call_bind then reports.
  subroutine find_axes(call, name, axes)
    class(handle), intent(in) :: call
    character(*), intent(in) :: name
    character(:), allocatable, intent(out) :: axes
    character(:), allocatable :: candidate
    type(c_parameter) :: parameter
    integer(c_int) :: index
    index = 0
    do while (fencil_call_parameter(call%c_handle(), index, parameter) == fencil_ok)
      if (.not. c_associated(parameter%name)) return
      call read_string(parameter%name, candidate)
      if (candidate == name) then
        call read_string(parameter%axes, axes)
        return
      end if
      index = index + 1_c_int
    end do
  end subroutine
end module
