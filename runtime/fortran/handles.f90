! What all handles have: the C object, and a failure that is kept until a `stat` has reported it.
module fencil_handles
  use fencil_c_api
  use fencil_strings
  implicit none
  private
  public :: handle, derive, inherit, adopt, share_runtime, release
  public :: note, refuse, failed, has_peers, may_join, agree

  ! A runtime with several ranks, freed with the last handle that was made from it. A handle that
  ! has failed on one rank needs it to tell the others.
  type :: shared_runtime
    type(c_ptr) :: object
    integer :: users = 1
  end type

  type, abstract :: handle
    private
    type(c_ptr) :: object = c_null_ptr
    type(shared_runtime), pointer :: runtime => null()
    integer :: unreported = fencil_ok
    character(:), allocatable :: last_message
  contains
    procedure, non_overridable :: check, message, c_handle
  end type

contains

  subroutine check(self, stat, errmsg)
    class(handle), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(errmsg) .and. failed(self)) errmsg = self%last_message
    if (.not. present(stat)) return
    stat = self%unreported
    if (failed(self)) self%unreported = fencil_ok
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

  ! Starts a new handle.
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
    call self%check(stat, errmsg)
  end subroutine
end module
