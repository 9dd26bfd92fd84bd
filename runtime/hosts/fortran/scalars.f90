! Scalar parameters, from and to a variable of any intrinsic type that fencil has.
module fencil_scalars
  use fencil_c_api
  use fencil_bindings
  use fencil_handles
  use fencil_strings
  implicit none
  private
  public :: set_scalar, get_scalar

contains

  subroutine set_scalar(call, name, value)
    class(handle), intent(inout) :: call
    character(*), intent(in) :: name
    class(*), target, intent(in) :: value
    logical(c_bool), target :: narrow
    integer(c_int) :: type
    type(c_ptr) :: address
    select type (value)
    type is (logical)
      narrow = value
      type = bool_type
      address = c_loc(narrow)
    class default
      call locate(call, name, value, type, address)
    end select
    if (c_associated(address)) then
      call note(call, fencil_call_set_scalar(call%c_handle(), c_string(name), type, address))
    else
      call unbind(call, name)
    end if
  end subroutine

  subroutine get_scalar(call, name, value)
    class(handle), intent(inout) :: call
    character(*), intent(in) :: name
    class(*), target, intent(inout) :: value
    logical(c_bool), target :: narrow
    integer(c_int) :: type, status
    type(c_ptr) :: address
    select type (value)
    type is (logical)
      status = fencil_call_get_scalar(call%c_handle(), c_string(name), bool_type, c_loc(narrow))
      call note(call, status)
      if (status == fencil_ok) value = narrow
    class default
      call locate(call, name, value, type, address)
      if (c_associated(address)) &
        call note(call, fencil_call_get_scalar(call%c_handle(), c_string(name), type, address))
    end select
  end subroutine

  subroutine locate(call, name, value, type, address)
    class(handle), intent(inout) :: call
    character(*), intent(in) :: name
    class(*), target :: value
    integer(c_int), intent(out) :: type
    type(c_ptr), intent(out) :: address
    select type (value)
    type is (real(c_float))
      type = float32_type
      address = c_loc(value)
    type is (real(c_double))
      type = float64_type
      address = c_loc(value)
    type is (integer(c_int8_t))
      type = int8_type
      address = c_loc(value)
    type is (integer(c_int16_t))
      type = int16_type
      address = c_loc(value)
    type is (integer(c_int32_t))
      type = int32_type
      address = c_loc(value)
    type is (integer(c_int64_t))
      type = int64_type
      address = c_loc(value)
    type is (logical(c_bool))
      type = bool_type
      address = c_loc(value)
    class default
      type = 0
      address = c_null_ptr
      call refuse(call, fencil_bad_usage, "the value for `" // trim(name) // &
                  "` is not a real, an integer or a logical of a kind that fencil has")
    end select
  end subroutine
end module
