! What all handles have: the C object, and a failure that is kept until a `stat` has received it.
module fencil_handles
  use fencil_c_api
  use fencil_strings
  implicit none
  private
  public :: handle, restart, derive, inherit, adopt, share_runtime, release
  public :: note, refuse, failed, has_peers, may_join, agree

  ! A runtime with several ranks, freed with the last handle that was made from it. A handle that
  ! has failed on one rank needs it to tell the others.
  type :: shared_runtime
    type(c_ptr) :: object
    integer :: users = 1
  end type

  ! A failure that a subroutine could not report. Every handle that has the failure points to it, so
  ! that one `stat` serves for all. It is never deallocated, since assignment copies handles unseen.
  type :: failure
    integer :: status
    ! Unallocated once a `stat` has received the failure.
    character(:), allocatable :: text
  end type

  ! What the copies of one handle have in common, so that any of them may be the one that is freed.
  type :: shared_failure
    type(failure), pointer :: kept => null()
  end type

  type, abstract :: handle
    private
    type(c_ptr) :: object = c_null_ptr
    type(shared_runtime), pointer :: runtime => null()
    integer :: unreported = fencil_ok
    character(:), allocatable :: last_message
    type(failure), pointer :: kept => null()
    type(shared_failure), pointer :: copies => null()
  contains
    procedure, non_overridable :: check, message, c_handle
  end type

contains

  subroutine check(self, stat, errmsg)
    class(handle), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(errmsg) .and. failed(self)) errmsg = self%last_message
    if (present(stat)) stat = self%unreported
    if (.not. failed(self)) return
    if (present(stat)) then
      if (is_pending(self%kept)) deallocate (self%kept%text)
      self%unreported = fencil_ok
      nullify (self%kept)
      return
    end if
    ! If another handle has reported the failure, it has still spoiled this subroutine since.
    if (.not. is_pending(self%kept)) then
      allocate (self%kept)
      self%kept%status = self%unreported
      self%kept%text = self%last_message
    end if
    if (.not. associated(self%copies)) return
    if (.not. is_pending(self%copies%kept)) self%copies%kept => self%kept
  end subroutine

  logical function is_pending(kept)
    type(failure), pointer, intent(in) :: kept
    is_pending = associated(kept)
    if (is_pending) is_pending = allocated(kept%text)
  end function

  ! Stops the program for a failure that no `stat` has received, as ALLOCATE and OPEN do.
  subroutine stop_if_pending(self)
    class(handle), intent(in) :: self
    if (is_pending(self%kept)) error stop self%kept%text // new_line("a") // &
      "note: no `stat` received this failure before its handle was freed or created again"
  end subroutine

  pure integer function message_length(self)
    class(handle), intent(in) :: self
    message_length = 0
    if (allocated(self%last_message)) message_length = len(self%last_message)
  end function

  pure function message(self)
    class(handle), intent(in) :: self
    character(message_length(self)) :: message
    if (allocated(self%last_message)) message = self%last_message
  end function

  pure type(c_ptr) function c_handle(self)
    class(handle), intent(in) :: self
    c_handle = self%object
  end function

  pure logical function failed(self)
    class(handle), intent(in) :: self
    failed = self%unreported /= fencil_ok
  end function

  pure logical function has_peers(self)
    class(handle), intent(in) :: self
    has_peers = associated(self%runtime)
  end function

  ! Takes what a C function has just returned. The first failure is the one that is kept.
  subroutine note(self, status)
    class(handle), intent(inout) :: self
    integer(c_int), intent(in) :: status
    if (status == fencil_ok .or. failed(self)) return
    self%unreported = status
    call read_string(fencil_last_error(), self%last_message)
  end subroutine

  subroutine refuse(self, status, cause)
    class(handle), intent(inout) :: self
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    if (failed(self)) return
    self%unreported = status
    self%last_message = "error: " // cause
  end subroutine

  subroutine inherit(self, other)
    class(handle), intent(inout) :: self
    class(handle), intent(in) :: other
    if (failed(self) .or. .not. failed(other)) return
    self%unreported = other%unreported
    self%last_message = other%last_message
    self%kept => other%kept
  end subroutine

  ! Collective: gives every rank a failure if one has it.
  subroutine agree(self)
    class(handle), intent(inout) :: self
    integer(c_int) :: status
    if (.not. has_peers(self)) return
    if (failed(self)) then
      status = fencil_runtime_agree(self%runtime%object, int(self%unreported, c_int), &
                                    c_string(self%last_message))
    else
      call note(self, fencil_runtime_agree(self%runtime%object, 0_c_int, c_null_char))
    end if
  end subroutine

  ! Whether to call a collective function. If not, the ranks that do call it fail there.
  logical function may_join(self)
    class(handle), intent(inout) :: self
    may_join = .not. failed(self)
    if (.not. may_join) call agree(self)
  end function

  ! Makes a variable ready for a new object. A copy may still hold the old one, or have freed it. A
  ! failure that is pending stays, if the caller has a `stat` for it.
  subroutine restart(self, has_stat)
    class(handle), intent(inout) :: self
    logical, intent(in) :: has_stat
    if (.not. has_stat) call stop_if_pending(self)
    self%object = c_null_ptr
    nullify (self%runtime, self%copies)
    if (is_pending(self%kept)) return
    self%unreported = fencil_ok
    nullify (self%kept)
    if (allocated(self%last_message)) deallocate (self%last_message)
  end subroutine

  ! Gives a handle that has been restarted the ranks and the failure of what it is made from.
  subroutine derive(self, parent)
    class(handle), intent(inout) :: self
    class(handle), intent(in) :: parent
    self%runtime => parent%runtime
    if (has_peers(self)) self%runtime%users = self%runtime%users + 1
    call inherit(self, parent)
  end subroutine

  subroutine adopt(self, object)
    class(handle), intent(inout) :: self
    type(c_ptr), intent(in) :: object
    self%object = object
    if (c_associated(object)) allocate (self%copies)
  end subroutine

  subroutine share_runtime(self)
    class(handle), intent(inout) :: self
    allocate (self%runtime, source=shared_runtime(self%object))
  end subroutine

  subroutine release(self, free, stat, errmsg)
    class(handle), intent(inout) :: self
    procedure(destructor) :: free
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (associated(self%copies)) then
      if (is_pending(self%copies%kept) .and. .not. is_pending(self%kept)) then
        self%kept => self%copies%kept
        self%unreported = self%kept%status
        self%last_message = self%kept%text
      end if
      deallocate (self%copies)
    end if
    if (.not. present(stat)) call stop_if_pending(self)
    if (has_peers(self)) then
      if (c_associated(self%object, self%runtime%object)) self%object = c_null_ptr
      self%runtime%users = self%runtime%users - 1
      if (self%runtime%users == 0) then
        call fencil_runtime_free(self%runtime%object)
        deallocate (self%runtime)
      end if
      nullify (self%runtime)
    end if
    call free(self%object)
    self%object = c_null_ptr
    if (present(stat)) call self%check(stat, errmsg)
  end subroutine
end module
