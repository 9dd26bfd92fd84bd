! The body of fencil_field%copy_from, for any type of element.
class(fencil_field), intent(inout) :: self
character(*), intent(in), optional :: axes
integer, intent(in), optional :: count
integer, intent(out), optional :: stat
character(*), intent(inout), optional :: errmsg
call copy(self, fencil_field_copy_from, layout_of(array), axes, count)
call self%check(stat, errmsg)
