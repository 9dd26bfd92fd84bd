! Threads, ranks and caches.
module fencil_runtimes
  use fencil_c_api
  use fencil_handles
  use fencil_strings
  use fencil_wording
  implicit none
  private

  type, extends(handle), public :: fencil_runtime
  contains
    procedure :: create, profile, cache_problem, finalize, free, threads, ranks
    procedure :: rank => own_rank
  end type

contains

  subroutine create(self, comm, options, stat, errmsg)
    class(fencil_runtime), intent(inout) :: self
    integer, intent(in), optional :: comm
    character(*), intent(in), optional :: options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_options
    type(c_ptr) :: object
    call make_runtime_options(c_options, options)
    call restart(self, present(stat))
    object = c_null_ptr
    if (present(comm)) then
      call note(self, fencil_runtime_create_mpi(int(comm, c_int), c_options%pointers, object))
    else
      call note(self, fencil_runtime_create(c_options%pointers, object))
    end if
    call adopt(self, object)
    if (self%ranks() > 1) call share_runtime(self)
    call self%check(stat, errmsg)
  end subroutine

  ! Collective. The first rank writes `file`.
  subroutine profile(self, text, file, format, clear, stat, errmsg)
    class(fencil_runtime), intent(inout) :: self
    character(:), allocatable, intent(out), optional :: text
    character(*), intent(in), optional :: file, format
    logical, intent(in), optional :: clear
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_file, c_format
    type(c_ptr) :: json, report
    integer(c_int) :: c_clear
    call make_optional(c_file, file)
    call make_optional(c_format, format)
    if (self%rank() /= 0) c_file%pointers(1) = c_null_ptr
    c_clear = 0
    if (present(clear)) c_clear = merge(1, 0, clear)
    json = c_null_ptr
    report = c_null_ptr
    if (may_join(self)) call note(self, fencil_runtime_profile(self%c_handle(), c_clear, json))
    if (c_associated(json)) then
      call note(self, fencil_profile_render([json, c_null_ptr], c_format%pointers(1), &
                                            c_file%pointers(1), report))
      call agree(self)
    end if
    if (present(text)) text = ""
    if (present(text) .and. c_associated(report)) call read_string(report, text)
    call self%check(stat, errmsg)
  end subroutine

  ! Why compiled code cannot be kept on disk. The text is empty if it can.
  subroutine cache_problem(self, text, stat, errmsg)
    class(fencil_runtime), intent(inout) :: self
    character(:), allocatable, intent(out) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address
    address = c_null_ptr
    call note(self, fencil_runtime_cache_problem(self%c_handle(), address))
    text = ""
    if (c_associated(address)) call read_string(address, text)
    call self%check(stat, errmsg)
  end subroutine

  subroutine finalize(self, stat, errmsg)
    class(fencil_runtime), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    ! Cleaning up after a failed `create` is no further failure.
    if (.not. (c_associated(self%c_handle()) .or. present(stat))) return
    call note(self, fencil_runtime_finalize(self%c_handle()))
    call self%check(stat, errmsg)
  end subroutine

  subroutine free(self, stat, errmsg)
    class(fencil_runtime), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call release(self, fencil_runtime_free, stat, errmsg)
  end subroutine

  ! 0 for a runtime that has not been created.
  integer function info(self, which)
    class(fencil_runtime), intent(in) :: self
    integer, intent(in) :: which
    integer(c_int) :: values(3)
    values = 0
    info = 0
    if (.not. c_associated(self%c_handle())) return
    if (fencil_runtime_info(self%c_handle(), values(1), values(2), values(3)) == fencil_ok) &
      info = values(which)
  end function

  integer function threads(self)
    class(fencil_runtime), intent(in) :: self
    threads = info(self, 1)
  end function

  integer function own_rank(self)
    class(fencil_runtime), intent(in) :: self
    own_rank = info(self, 2)
  end function

  integer function ranks(self)
    class(fencil_runtime), intent(in) :: self
    ranks = info(self, 3)
  end function
end module
