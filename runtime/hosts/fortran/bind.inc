! The body of fencil_call%bind, for any type of element.
!
! `array` is a pointer with intent(in). The compiler then takes only a pointer or a target, and may
! not pass a temporary copy, whose address would be kept.
class(fencil_call), intent(inout) :: self
character(*), intent(in) :: name
character(*), intent(in), optional :: axes
integer, intent(in), optional :: count, origin(:), halo_before(:), halo_after(:)
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
self%rebound = .true.
call bind_memory(self, name, layout_of(array), axes, count, origin, halo_before, halo_after)
call self%check(stat, errmsg)
