module checks
  use, intrinsic :: iso_c_binding
  use fencil
  implicit none

  integer, parameter :: wp = c_double
  ! For the `stat` and `errmsg` of the statement before succeeded() or failed_with().
  integer :: stat = -1
  character(1000) :: errmsg = ""

contains

  subroutine expect(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop "not so: " // what
  end subroutine

  subroutine succeeded(what)
    character(*), intent(in) :: what
    if (stat /= fencil_ok) error stop what // " failed: " // trim(errmsg)
    stat = -1
  end subroutine

  subroutine failed_with(words)
    character(*), intent(in) :: words
    if (stat <= fencil_ok .or. index(errmsg, words) == 0) &
      error stop "no failure with '" // words // "', but '" // trim(errmsg) // "'"
    stat = -1
    errmsg = ""
  end subroutine

  subroutine run(step, what)
    type(fencil_call), intent(inout) :: step
    character(*), intent(in) :: what
    call step%run(stat, errmsg)
    call succeeded(what)
  end subroutine

  type(fencil_call) function call_of(runtime, text, mesh) result(step)
    type(fencil_runtime), intent(in) :: runtime
    character(*), intent(in) :: text
    type(fencil_mesh), intent(in), optional :: mesh
    type(fencil_module) :: source
    call source%parse(runtime, text, mesh)
    call step%create(source, stat=stat, errmsg=errmsg)
    call succeeded(text)
    call source%free()
  end function

  ! Whole numbers in no pattern, so that sums are exact and a misplaced element shows.
  pure function numbers(n)
    integer, intent(in) :: n
    real(wp) :: numbers(n)
    integer :: i
    numbers = [(mod(7919_c_int64_t*i*i + i, 1009_c_int64_t), i=1, n)]
  end function
end module
