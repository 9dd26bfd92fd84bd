! Matches the dimensions of a Fortran array with the axes of a field.
module fencil_arrays
  use fencil_c_api
  use fencil_layouts
  use fencil_strings
  implicit none
  private
  public :: arrange

contains

  ! `declared` names the field's axes; it is read only with `axes` or `count`. `fault` is allocated
  ! on a failure, and continues "the array ...".
  subroutine arrange(memory, declared, array, fault, axes, count, origin, halo_before, halo_after)
    type(layout), intent(in) :: memory
    character(*), intent(in) :: declared
    type(c_array), intent(out) :: array
    character(:), allocatable, intent(out) :: fault
    character(*), intent(in), optional :: axes
    integer, intent(in), optional :: count, origin(:), halo_before(:), halo_after(:)
    ! The dimension for each axis, and then that of the blocks.
    integer :: order(max_dimensions), n, d

    n = memory%rank - merge(1, 0, present(count))
    order = [(d, d=1, max_dimensions)]
    if (.not. memory%exists) then
      fault = "is not allocated or associated"
    else if (n > max_rank) then
      fault = "has too many dimensions"
    else if (any(memory%shape < 0)) then
      fault = "is of assumed size"
    else if (present(axes) .or. present(count)) then
      call find_order(memory%rank, split(declared), present(count), order, fault, axes)
      if (allocated(fault)) &
        fault = fault // new_line("a") // "note: the field's axes are [" // declared // "]"
    end if
    if (allocated(fault)) return

    array%data = memory%data
    array%type = memory%type
    array%rank = int(n, c_int32_t)
    array%flags = strided
    array%shape(:n) = memory%shape(order(:n))
    array%strides(:n) = memory%strides(order(:n))
    if (present(halo_before) .or. present(halo_after)) array%flags = strided + decomposed
    call take("origin", origin, array%origin)
    call take("halo_before", halo_before, array%halo_before)
    call take("halo_after", halo_after, array%halo_after)
    if (present(count)) call cut_into_blocks(location_in(split(declared), order(:n)), order(n + 1))

  contains

    subroutine take(name, by_dimension, by_axis)
      character(*), intent(in) :: name
      integer, intent(in), optional :: by_dimension(:)
      integer(c_int64_t), intent(inout) :: by_axis(:)
      if (.not. present(by_dimension)) return
      if (size(by_dimension) == memory%rank) then
        by_axis(:n) = by_dimension(order(:n))
      else
        fault = "needs one value in `" // name // "` for each of its dimensions"
      end if
    end subroutine

    subroutine cut_into_blocks(location, blocks)
      integer, intent(in) :: location, blocks
      character(100) :: text
      if (location == 0) then
        fault = "is in blocks, but has no axis that is a location"
      else if (count < 0 .or. count > array%shape(location)*memory%shape(blocks)) then
        write (text, "(3(a, i0))") "has ", memory%shape(blocks), " blocks of ", &
          array%shape(location), " elements, but `count` is ", count
        fault = trim(text)
      else
        array%block = array%shape(location)
        array%block_stride = memory%strides(blocks)
        array%shape(location) = count
      end if
    end subroutine
  end subroutine

  subroutine find_order(dimensions, declared, blocked, order, fault, axes)
    integer, intent(in) :: dimensions
    character(*), intent(in) :: declared(:)
    logical, intent(in) :: blocked
    integer, intent(inout) :: order(:)
    character(:), allocatable, intent(out) :: fault
    character(*), intent(in), optional :: axes
    integer :: n, a
    n = size(declared)
    if (dimensions /= n + merge(1, 0, blocked)) then
      fault = "needs a dimension for each axis"
      if (blocked) fault = fault // ", and one for the blocks"
      return
    end if
    if (.not. present(axes)) return
    if (size(split(axes)) /= dimensions) then
      fault = "needs one name in `axes` for each of its dimensions"
      return
    end if
    do a = 1, n
      order(a) = findloc(split(axes) == declared(a), .true., dim=1)
      if (order(a) == 0) fault = "has no dimension that `axes` calls " // trim(declared(a))
    end do
    if (blocked) order(n + 1) = findloc([(any(order(:n) == a), a=1, n + 1)], .false., dim=1)
  end subroutine

  ! The C interface does not tell which axis is a location that the program has declared. Without a
  ! standard one, it is the axis that comes first in the array.
  pure integer function location_in(axes, order)
    character(*), intent(in) :: axes(:)
    integer, intent(in) :: order(:)
    location_in = findloc(axes == "Cell" .or. axes == "Edge" .or. axes == "Vertex", .true., dim=1)
    if (location_in == 0) location_in = minloc(order, dim=1)
  end function
end module
