! Blank-padded strings to C and back.
!
! No function here has a result of deferred length: gfortran keeps that length in a static variable
! of the caller, which threads would share.
module fencil_strings
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: c_string, c_strings, make_list, make_optional, read_string, split

  ! A variable of this type needs TARGET, and is not to be copied.
  type :: c_strings
    character(kind=c_char), allocatable :: characters(:, :)
    ! Ends with NULL.
    type(c_ptr), allocatable :: pointers(:)
  end type

  interface
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  pure function c_string(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: c_string
    c_string = trim(text) // c_null_char
  end function

  ! Leaves out the items that are all blank.
  subroutine make_list(list, items)
    type(c_strings), target, intent(out) :: list
    character(*), intent(in), optional :: items(:)
    integer :: i, used
    if (.not. present(items)) then
      list%pointers = [c_null_ptr]
      return
    end if
    list%pointers = [(c_null_ptr, i=0, size(items))]
    allocate (list%characters(len(items) + 1, size(items)))
    used = 0
    do i = 1, size(items)
      if (items(i) == "") cycle
      used = used + 1
      list%characters(:len_trim(items(i)) + 1, used) = transfer(c_string(items(i)), [c_null_char])
      list%pointers(used) = c_loc(list%characters(1, used))
    end do
  end subroutine

  ! The first pointer is the text, or NULL if that is absent or blank.
  subroutine make_optional(list, text)
    type(c_strings), target, intent(out) :: list
    character(*), intent(in), optional :: text
    if (present(text)) then
      call make_list(list, [text])
    else
      call make_list(list)
    end if
  end subroutine

  subroutine read_string(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(address, characters, [strlen(address)])
    allocate (character(size(characters)) :: text)
    if (len(text) > 0) text(:) = transfer(characters, text)
  end subroutine

  ! The names between the commas of `text`, which has none if it is blank.
  pure function split(text) result(names)
    character(*), intent(in) :: text
    character(len(text)), allocatable :: names(:)
    integer :: i, first, last
    allocate (names(merge(0, 1 + count([(text(i:i) == ",", i=1, len(text))]), text == "")))
    first = 1
    do i = 1, size(names)
      last = first + index(text(first:) // ",", ",") - 2
      names(i) = adjustl(text(first:last))
      first = last + 2
    end do
  end function
end module
