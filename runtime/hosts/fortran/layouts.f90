! Where the elements of a Fortran array are, found from their addresses. That takes no descriptor of
! the compiler's, and so no C code.
module fencil_layouts
  use fencil_c_api
  implicit none
  private
  public :: layout, layout_of, max_dimensions

  ! One more than a field has axes, for the blocks.
  integer, parameter :: max_dimensions = max_rank + 1

  type :: layout
    ! False for a disassociated pointer or an unallocated array.
    logical :: exists = .false.
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0
    integer :: rank = 0
    ! Strides are in bytes.
    integer(c_int64_t) :: shape(max_dimensions) = 0, strides(max_dimensions) = 0
  end type

  interface layout_of
    module procedure of_float32, of_float64, of_int8, &
                     of_int16, of_int32, of_int64, of_bool
  end interface

contains

  type(layout) function of_float32(array) result(found)
    real(c_float) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = float32_type
    include "layout_of.inc"
  end function

  type(layout) function of_float64(array) result(found)
    real(c_double) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = float64_type
    include "layout_of.inc"
  end function

  type(layout) function of_int8(array) result(found)
    integer(c_int8_t) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = int8_type
    include "layout_of.inc"
  end function

  type(layout) function of_int16(array) result(found)
    integer(c_int16_t) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = int16_type
    include "layout_of.inc"
  end function

  type(layout) function of_int32(array) result(found)
    integer(c_int32_t) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = int32_type
    include "layout_of.inc"
  end function

  type(layout) function of_int64(array) result(found)
    integer(c_int64_t) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = int64_type
    include "layout_of.inc"
  end function

  type(layout) function of_bool(array) result(found)
    logical(c_bool) :: array(..), r1, r2, r3, r4, r5, r6, r7, r8
    integer(c_int), parameter :: element_type = bool_type
    include "layout_of.inc"
  end function
end module
