! The fencils of one source text.
module fencil_modules
  use fencil_c_api
  use fencil_handles
  use fencil_meshes
  use fencil_runtimes
  use fencil_strings
  implicit none
  private

  type, extends(handle), public :: fencil_module
  contains
    procedure :: load, parse, reload, warnings, free
  end type

contains

  subroutine load(self, runtime, path, mesh, options, stat, errmsg)
    class(fencil_module), intent(inout) :: self
    type(fencil_runtime), intent(in) :: runtime
    character(*), intent(in) :: path
    type(fencil_mesh), intent(in), optional :: mesh
    character(*), intent(in), optional :: options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_options
    type(c_ptr) :: c_mesh, object
    call make_list(c_options, options)
    call restart(self, present(stat))
    call start(self, runtime, mesh, c_mesh)
    object = c_null_ptr
    if (may_join(self)) call note(self, fencil_module_load(runtime%c_handle(), c_mesh, &
                                  c_string(path), c_options%pointers, object))
    call adopt(self, object)
    call self%check(stat, errmsg)
  end subroutine

  subroutine parse(self, runtime, text, mesh, name, options, stat, errmsg)
    class(fencil_module), intent(inout) :: self
    type(fencil_runtime), intent(in) :: runtime
    character(*), intent(in) :: text
    type(fencil_mesh), intent(in), optional :: mesh
    character(*), intent(in), optional :: name, options(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_name, c_options
    type(c_ptr) :: c_mesh, object
    call make_optional(c_name, name)
    call make_list(c_options, options)
    call restart(self, present(stat))
    call start(self, runtime, mesh, c_mesh)
    object = c_null_ptr
    if (may_join(self)) call note(self, fencil_module_parse(runtime%c_handle(), c_mesh, &
                                  c_string(text), c_name%pointers(1), c_options%pointers, object))
    call adopt(self, object)
    call self%check(stat, errmsg)
  end subroutine

  subroutine start(self, runtime, mesh, c_mesh)
    class(fencil_module), intent(inout) :: self
    type(fencil_runtime), intent(in) :: runtime
    type(fencil_mesh), intent(in), optional :: mesh
    type(c_ptr), intent(out) :: c_mesh
    call derive(self, runtime)
    c_mesh = c_null_ptr
    if (.not. present(mesh)) return
    call inherit(self, mesh)
    c_mesh = mesh%c_handle()
    if (.not. c_associated(c_mesh)) &
      call refuse(self, fencil_bad_usage, "the mesh has not been created")
  end subroutine

  subroutine reload(self, text, changed, stat, errmsg)
    class(fencil_module), intent(inout) :: self
    character(*), intent(in), optional :: text
    logical, intent(out), optional :: changed
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_strings), target :: c_text
    integer(c_int) :: flag
    call make_optional(c_text, text)
    flag = 0
    if (may_join(self)) &
      call note(self, fencil_module_reload(self%c_handle(), c_text%pointers(1), flag))
    if (present(changed)) changed = flag /= 0
    call self%check(stat, errmsg)
  end subroutine

  ! The messages of the warnings so far, each with a line end. The text is empty if there is none.
  subroutine warnings(self, text, stat, errmsg)
    class(fencil_module), intent(inout) :: self
    character(:), allocatable, intent(out) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: message
    type(c_ptr) :: address
    integer(c_int) :: n
    text = ""
    n = 0
    do while (.not. failed(self))
      address = c_null_ptr
      call note(self, fencil_module_warning(self%c_handle(), n, address, c_null_ptr))
      if (.not. c_associated(address)) exit
      call read_string(address, message)
      text = text // message // new_line("a")
      n = n + 1
    end do
    call self%check(stat, errmsg)
  end subroutine

  subroutine free(self, stat, errmsg)
    class(fencil_module), intent(inout) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call release(self, fencil_module_free, stat, errmsg)
  end subroutine
end module
