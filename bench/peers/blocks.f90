! nabla2 on ICON's (nproma, nlev, nblks) arrays: with loops as ICON writes them, or with fencil.
!
! Usage: blocks fortran|fencil SOURCE MESH NPROMA LEVELS THREADS
! Prints the least time of a step, and a weighted sum of the result.
program blocks
  use fencil
  implicit none
  integer, parameter :: wp = kind(1d0), steps = 5

  !> A table as ICON has it, and a weight for each of its entries.
  type links
    integer :: count
    integer, allocatable :: idx(:, :, :), blk(:, :, :)
    real(wp), allocatable :: weight(:, :, :)
  end type

  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: grid, mesh
  type(fencil_module) :: source
  type(fencil_call) :: laplacian
  type(links), target :: c2e, v2e, e2c, e2v
  real(wp), allocatable, target :: vn(:, :, :), out(:, :, :), div(:, :, :), curl(:, :, :)
  real(wp), allocatable, target :: inv_dual(:, :), inv_primal(:, :)
  real(wp) :: least
  integer :: nproma, nlev, step
  integer(8) :: start, finish, rate
  logical :: uses_fencil

  uses_fencil = argument(1) == "fencil"
  nproma = number(4)
  nlev = number(5)
  call random_init(repeatable=.true., image_distinct=.false.)
  call runtime%create(options=["threads=" // argument(6)])
  call grid%create(runtime, argument(3))
  call mesh%create(runtime)
  call take("C2E", c2e)
  call take("V2E", v2e)
  call take("E2C", e2c)
  call take("E2V", e2v)
  allocate (vn(nproma, nlev, size(e2c%idx, 2)), source=0.0_wp)
  allocate (out, source=vn)
  call random_number(vn)
  inv_dual = e2c%weight(:, 1, :)
  inv_primal = e2v%weight(:, 1, :)

  if (uses_fencil) then
    call source%load(runtime, argument(2), mesh)
    call laplacian%create(source, "nabla2")
    call laplacian%bind("vn", vn, count=e2c%count)
    call laplacian%bind("div_w", c2e%weight, count=c2e%count)
    call laplacian%bind("curl_w", v2e%weight, count=v2e%count)
    call laplacian%bind("inv_dual", inv_dual, count=e2c%count)
    call laplacian%bind("inv_primal", inv_primal, count=e2c%count)
    call laplacian%bind("out", out, count=e2c%count)
  else
    allocate (div(nproma, nlev, size(c2e%idx, 2)), curl(nproma, nlev, size(v2e%idx, 2)))
  end if

  least = huge(least)
  do step = 0, steps
    call system_clock(start, rate)
    if (uses_fencil) then
      call laplacian%run()
    else
      call cell_sums(c2e%idx, c2e%blk, c2e%weight, c2e%count, vn, div)
      call vertex_sums(v2e%idx, v2e%blk, v2e%weight, v2e%count, vn, curl)
      call differences(e2c%idx, e2c%blk, e2v%idx, e2v%blk, e2c%count, div, curl, out)
    end if
    call system_clock(finish)
    if (step > 0) least = min(least, 1e3_wp*real(finish - start, wp)/real(rate, wp))
  end do
  print "(a, es24.16)", "ms: ", least
  print "(a, es24.16)", "sum: ", sum(out*out*vn)

contains

  function argument(n) result(text)
    integer, intent(in) :: n
    character(:), allocatable :: text
    integer :: length
    call get_command_argument(n, length=length)
    allocate (character(length) :: text)
    call get_command_argument(n, text)
  end function

  integer function number(n)
    integer, intent(in) :: n
    character(:), allocatable :: text
    text = argument(n)
    read (text, *) number
  end function

  !> As in ICON, a missing neighbor repeats another with a weight of zero.
  subroutine take(name, own)
    character(*), intent(in) :: name
    type(links), intent(out) :: own
    integer, allocatable :: table(:, :)
    integer :: nblks, element, slot, to, jc, jb
    call grid%get_table(name, table)
    own%count = size(table, 1)
    nblks = (own%count - 1)/nproma + 1
    allocate (own%idx(nproma, nblks, size(table, 2)), source=1)
    allocate (own%blk, source=own%idx)
    allocate (own%weight(nproma, size(table, 2), nblks))
    call random_number(own%weight)
    do slot = 1, size(table, 2)
      do element = 1, own%count
        jc = mod(element - 1, nproma) + 1
        jb = (element - 1)/nproma + 1
        to = table(element, slot)
        if (to == 0) own%weight(jc, slot, jb) = 0
        if (to == 0) to = maxval(table(element, :))
        own%idx(jc, jb, slot) = mod(to - 1, nproma) + 1
        own%blk(jc, jb, slot) = (to - 1)/nproma + 1
      end do
    end do
    call mesh%set_table(name, own%idx, own%blk, own%count)
  end subroutine

  subroutine cell_sums(idx, blk, w, count, x, sums)
    integer, intent(in), contiguous :: idx(:, :, :), blk(:, :, :)
    integer, intent(in) :: count
    real(wp), intent(in), contiguous :: w(:, :, :), x(:, :, :)
    real(wp), intent(inout), contiguous :: sums(:, :, :)
    integer :: jb, jk, jc
    !$omp parallel do private(jk, jc)
    do jb = 1, size(sums, 3)
      do jk = 1, nlev
        do jc = 1, min(nproma, count - (jb - 1)*nproma)
          sums(jc, jk, jb) = x(idx(jc, jb, 1), jk, blk(jc, jb, 1))*w(jc, 1, jb) &
                             + x(idx(jc, jb, 2), jk, blk(jc, jb, 2))*w(jc, 2, jb) &
                             + x(idx(jc, jb, 3), jk, blk(jc, jb, 3))*w(jc, 3, jb)
        end do
      end do
    end do
  end subroutine

  subroutine vertex_sums(idx, blk, w, count, x, sums)
    integer, intent(in), contiguous :: idx(:, :, :), blk(:, :, :)
    integer, intent(in) :: count
    real(wp), intent(in), contiguous :: w(:, :, :), x(:, :, :)
    real(wp), intent(inout), contiguous :: sums(:, :, :)
    integer :: jb, jk, jv
    !$omp parallel do private(jk, jv)
    do jb = 1, size(sums, 3)
      do jk = 1, nlev
        do jv = 1, min(nproma, count - (jb - 1)*nproma)
          sums(jv, jk, jb) = x(idx(jv, jb, 1), jk, blk(jv, jb, 1))*w(jv, 1, jb) &
                             + x(idx(jv, jb, 2), jk, blk(jv, jb, 2))*w(jv, 2, jb) &
                             + x(idx(jv, jb, 3), jk, blk(jv, jb, 3))*w(jv, 3, jb) &
                             + x(idx(jv, jb, 4), jk, blk(jv, jb, 4))*w(jv, 4, jb) &
                             + x(idx(jv, jb, 5), jk, blk(jv, jb, 5))*w(jv, 5, jb) &
                             + x(idx(jv, jb, 6), jk, blk(jv, jb, 6))*w(jv, 6, jb)
        end do
      end do
    end do
  end subroutine

  subroutine differences(cidx, cblk, vidx, vblk, count, on_cells, on_vertices, result)
    integer, intent(in), contiguous :: cidx(:, :, :), cblk(:, :, :), vidx(:, :, :), vblk(:, :, :)
    integer, intent(in) :: count
    real(wp), intent(in), contiguous :: on_cells(:, :, :), on_vertices(:, :, :)
    real(wp), intent(inout), contiguous :: result(:, :, :)
    integer :: jb, jk, je
    !$omp parallel do private(jk, je)
    do jb = 1, size(result, 3)
      do jk = 1, nlev
        do je = 1, min(nproma, count - (jb - 1)*nproma)
          result(je, jk, jb) = &
            (on_cells(cidx(je, jb, 2), jk, cblk(je, jb, 2)) &
             - on_cells(cidx(je, jb, 1), jk, cblk(je, jb, 1)))*inv_dual(je, jb) &
            - (on_vertices(vidx(je, jb, 2), jk, vblk(je, jb, 2)) &
               - on_vertices(vidx(je, jb, 1), jk, vblk(je, jb, 1)))*inv_primal(je, jb)
        end do
      end do
    end do
  end subroutine
end program
