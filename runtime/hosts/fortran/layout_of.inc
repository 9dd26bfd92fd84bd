! The body of layout_of, for any type of element.
!
! Elements are reached through the pointers r1 to r8, because gfortran 12 miscounts the strides of a
! component, such as `points%x`, when the selector itself is indexed.
pointer :: array, r1(:), r2(:, :), r3(:, :, :), r4(:, :, :, :), r5(:, :, :, :, :), &
           r6(:, :, :, :, :, :), r7(:, :, :, :, :, :, :), r8(:, :, :, :, :, :, :, :)
intent(in) :: array
integer :: d, i(0:max_dimensions)
integer(c_int64_t) :: dense
type(c_ptr) :: at

found%exists = associated(array)
found%type = element_type
found%rank = rank(array)
if (.not. found%exists .or. found%rank > max_dimensions) return
found%shape(:found%rank) = shape(array, c_int64_t)

! These stay where there is no second element to measure by.
dense = storage_size(array)/8
do d = 1, found%rank
  found%strides(d) = dense
  dense = dense*max(found%shape(d), 1_c_int64_t)
end do
if (any(found%shape(:found%rank) <= 0)) return

do d = 0, found%rank
  if (d > 0 .and. found%shape(max(d, 1)) == 1) cycle
  i = 0
  i(d) = 1
  at = c_null_ptr
  select rank (array)
  rank (0)
    at = c_loc(array)
  rank (1)
    r1(0:) => array
    at = c_loc(r1(i(1)))
  rank (2)
    r2(0:, 0:) => array
    at = c_loc(r2(i(1), i(2)))
  rank (3)
    r3(0:, 0:, 0:) => array
    at = c_loc(r3(i(1), i(2), i(3)))
  rank (4)
    r4(0:, 0:, 0:, 0:) => array
    at = c_loc(r4(i(1), i(2), i(3), i(4)))
  rank (5)
    r5(0:, 0:, 0:, 0:, 0:) => array
    at = c_loc(r5(i(1), i(2), i(3), i(4), i(5)))
  rank (6)
    r6(0:, 0:, 0:, 0:, 0:, 0:) => array
    at = c_loc(r6(i(1), i(2), i(3), i(4), i(5), i(6)))
  rank (7)
    r7(0:, 0:, 0:, 0:, 0:, 0:, 0:) => array
    at = c_loc(r7(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
  rank (8)
    r8(0:, 0:, 0:, 0:, 0:, 0:, 0:, 0:) => array
    at = c_loc(r8(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
  end select
  if (d == 0) then
    found%data = at
  else
    found%strides(max(d, 1)) = transfer(at, 0_c_intptr_t) - transfer(found%data, 0_c_intptr_t)
  end if
end do
