! The library's remedies in the words of this interface.
module fencil_wording
  use fencil_strings
  implicit none
  private
  public :: make_runtime_options

  character(*), parameter :: templates(*) = [character(100) :: &
    'choose-entry=name one as the `entry` of `create`', &
    'give-mesh=give `load` or `parse` a `mesh`, such as one created from "icosahedral:R2B4"', &
    'give-size=give sizes=["{0}=N"]', &
    'give-mesh-or-size=give `load` or `parse` a `mesh`, or give sizes=["{0}=N"]', &
    'choose-size=if both are right, choose with sizes=["{0}=N"]', &
    'give-table=give it to the mesh with `set_table` or `read_table`', &
    'replace-table=or give the mesh another {0} with `set_table`', &
    'give-include-folder=give the folder of a header of your own as options=["include=FOLDER"]', &
    'give-import-folder=give its folder as options=["include=FOLDER"]', &
    'enable-profile=create it with options=["profile=true"]', &
    'use-horizontal-layout=Fields with options=["layout=horizontal"] would save that.', &
    'try-tuning=Try a call with options=["autotune=true"], and fields with the other `layout`.']
  character(*), parameter :: remedies(*) = "remedy=" // templates

contains

  ! The options of a runtime. The host's come last, so that a host may word a remedy itself.
  subroutine make_runtime_options(list, options)
    type(c_strings), target, intent(out) :: list
    character(*), intent(in), optional :: options(:)
    if (present(options)) then
      call make_joined_list(list, options)
    else
      call make_list(list, remedies)
    end if
  end subroutine

  subroutine make_joined_list(list, options)
    type(c_strings), target, intent(out) :: list
    character(*), intent(in) :: options(:)
    character(max(len(remedies), len(options))) :: joined(size(remedies) + size(options))
    joined(:size(remedies)) = remedies
    joined(size(remedies) + 1:) = options
    call make_list(list, joined)
  end subroutine
end module
