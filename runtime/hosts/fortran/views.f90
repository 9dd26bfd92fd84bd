! Copies out of the views that a mesh gives. Fortran has no pointers that are read-only, or that
! take their strides from C.
module fencil_views
  use fencil_c_api
  implicit none
  private
  public :: values_of

contains

  ! Copies a view that has two axes. A view with one axis becomes a single column.
  function values_of(view) result(values)
    type(c_array), intent(in) :: view
    real(c_double), allocatable :: values(:, :)
    integer(c_int64_t) :: columns, strides(2), i, j
    integer(c_intptr_t) :: address
    columns = merge(1_c_int64_t, view%shape(2), view%rank == 1)
    strides = view%strides(:2)
    if (iand(view%flags, strided) == 0) strides = [columns, 1_c_int64_t]*bytes_of(view%type)
    allocate (values(view%shape(1), columns))
    do j = 1, columns
      do i = 1, view%shape(1)
        address = transfer(view%data, address) + (i - 1)*strides(1) + (j - 1)*strides(2)
        values(i, j) = element(view%type, transfer(address, c_null_ptr))
      end do
    end do
  end function

  pure integer function bytes_of(type)
    integer(c_int32_t), intent(in) :: type
    select case (type)
    case (bool_type, int8_type, uint8_type); bytes_of = 1
    case (int16_type, uint16_type); bytes_of = 2
    case (int32_type, uint32_type, float32_type); bytes_of = 4
    case default; bytes_of = 8
    end select
  end function

  real(c_double) function element(type, address)
    integer(c_int32_t), intent(in) :: type
    type(c_ptr), intent(in) :: address
    integer(c_int8_t), pointer :: bytes(:)
    call c_f_pointer(address, bytes, [bytes_of(type)])
    select case (type)
    case (float64_type); element = transfer(bytes, 0.0_c_double)
    case (float32_type); element = transfer(bytes, 0.0_c_float)
    case (bool_type, int8_type, uint8_type); element = bytes(1)
    case (int16_type, uint16_type); element = transfer(bytes, 0_c_int16_t)
    case (int32_type, uint32_type); element = transfer(bytes, 0_c_int32_t)
    case default; element = real(transfer(bytes, 0_c_int64_t), c_double)
    end select
    if (type >= uint8_type .and. type < float32_type .and. element < 0) &
      element = element + 256.0_c_double**size(bytes)
  end function
end module
