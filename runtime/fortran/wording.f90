! The library's remedies in the words of this interface.
module fencil_wording
  implicit none
  private
  public :: with_wording

  character(*), parameter :: remedies(*) = [character(100) :: &
    'choose-entry=name one as the `entry` of `create`', &
    'give-mesh=give `load` or `parse` a `mesh`, such as one created from "icosahedral:R2B4"', &
    'give-size=give sizes=["{0}=N"]', &
    'give-mesh-or-size=give `load` or `parse` a `mesh`, or give sizes=["{0}=N"]', &
    'choose-size=if both are right, choose with sizes=["{0}=N"]', &
    'give-table=give it to the mesh with `set_table` or `read_table`', &
    'replace-table=or give the mesh another {0} with `set_table`', &
    'give-include-folder=give the folder of a header of your own as options=["include=FOLDER"]', &
    'enable-profile=create it with options=["profile=true"]', &
    'use-horizontal-layout=Fields with options=["layout=horizontal"] would save that.', &
    'try-tuning=Try a call with options=["autotune=true"], and fields with the other `layout`.']

contains

  ! The options of a runtime. The host's come last, so that a host may word a remedy itself.
  subroutine with_wording(options, all)
    character(*), intent(in), optional :: options(:)
    character(:), allocatable, intent(out) :: all(:)
    integer :: width, given, i
    width = len("remedy=") + len(remedies)
    given = 0
    if (present(options)) then
      width = max(width, len(options))
      given = size(options)
    end if
    allocate (character(width) :: all(size(remedies) + given))
    do i = 1, size(remedies)
      all(i) = "remedy=" // remedies(i)
    end do
    do i = 1, given
      all(size(remedies) + i) = options(i)
    end do
  end subroutine
end module
