! Gives a mesh the host's tables and owners, which count elements from 1.
module fencil_tables
  use fencil_arrays
  use fencil_c_api
  use fencil_handles
  use fencil_layouts
  use fencil_strings
  implicit none
  private
  public :: give_table, give_blocked_table, give_owners

  integer(c_int), parameter :: base = 1

contains

  subroutine give_table(mesh, connectivity, table)
    class(handle), intent(inout) :: mesh
    character(*), intent(in) :: connectivity
    integer(c_int64_t), target, intent(in) :: table(:, :)
    call note(mesh, fencil_mesh_set_table(mesh%c_handle(), c_string(connectivity), &
                                          as_it_is(layout_of(table)), base))
  end subroutine

  ! `idx` is (nproma, nblks, slots). It holds element numbers, or with `blk` places in those blocks.
  subroutine give_blocked_table(mesh, connectivity, idx, count, blk)
    class(handle), intent(inout) :: mesh
    character(*), intent(in) :: connectivity
    integer(c_int32_t), intent(in) :: idx(:, :, :)
    integer, intent(in) :: count
    integer(c_int32_t), intent(in), optional :: blk(:, :, :)
    integer(c_int64_t), allocatable :: table(:, :), blocks(:, :)
    integer :: nproma
    nproma = size(idx, 1)
    if (count < 0 .or. count > nproma*size(idx, 2, c_int64_t)) then
      call fail("`count` is negative, or more than its blocks hold")
      return
    end if
    table = rows(idx)
    if (present(blk)) then
      if (any(shape(blk) /= shape(idx))) then
        call fail("`idx` and `blk` differ in shape")
        return
      end if
      blocks = rows(blk)
      if (any(table > nproma .and. blocks > 0)) then
        call fail("an entry of `idx` is above nproma")
        return
      end if
      table = merge((blocks - 1)*nproma + table, 0_c_int64_t, table > 0 .and. blocks > 0)
    end if
    call give_table(mesh, connectivity, table)

  contains

    function rows(blocked)
      integer(c_int32_t), intent(in) :: blocked(:, :, :)
      integer(c_int64_t) :: rows(count, size(blocked, 3))
      integer :: slot
      do slot = 1, size(blocked, 3)
        rows(:, slot) = reshape(blocked(:, :, slot), [count])
      end do
    end function

    subroutine fail(cause)
      character(*), intent(in) :: cause
      call refuse(mesh, fencil_error, "in the table for " // trim(connectivity) // ", " // cause)
    end subroutine
  end subroutine

  subroutine give_owners(mesh, location, numbers, owners)
    class(handle), intent(inout) :: mesh
    character(*), intent(in) :: location
    integer(c_int64_t), target, intent(in) :: numbers(:)
    integer(c_int32_t), target, intent(in) :: owners(:)
    call note(mesh, fencil_mesh_set_owners(mesh%c_handle(), c_string(location), &
                    as_it_is(layout_of(numbers)), as_it_is(layout_of(owners)), base))
  end subroutine

  type(c_array) function as_it_is(memory) result(array)
    type(layout), intent(in) :: memory
    character(:), allocatable :: fault
    call arrange(memory, "", array, fault)
  end function
end module
