! ICON's blocks, and a stencil on a mesh with its answer.
module icon_mesh
  use checks
  implicit none

  integer, parameter :: nproma = 7, nlev = 5
  real(wp), parameter :: padding = -777
  character(*), parameter :: gather = "&
    &fencil gather(p: float64[Cell, K], w: float64[Cell, C2E2C], area: float64[Cell], &
    &              out: float64[Cell, K], total: float64) { &
    &  out <- area * sum(p[C2E2C] * w); &
    &  total <- fold(plus, 0) { out; }; }"

contains

  pure function gathered(c2e2c, p, w, area) result(out)
    integer, intent(in) :: c2e2c(:, :)
    real(wp), intent(in) :: p(:, :), w(:, :), area(:)
    real(wp) :: out(size(p, 1), size(p, 2))
    integer :: c, s
    out = 0
    do s = 1, size(c2e2c, 2)
      do c = 1, size(p, 1)
        if (c2e2c(c, s) > 0) out(c, :) = out(c, :) + area(c)*w(c, s)*p(c2e2c(c, s), :)
      end do
    end do
  end function

  pure integer function blocks_for(count)
    integer, intent(in) :: count
    blocks_for = (count + nproma - 1)/nproma
  end function

  ! (element, n) as (nproma, nblks, n)
  pure function blocks_second(flat) result(blocked)
    real(wp), intent(in) :: flat(:, :)
    real(wp) :: blocked(nproma, blocks_for(size(flat, 1)), size(flat, 2))
    integer :: n
    do n = 1, size(flat, 2)
      blocked(:, :, n) = reshape(flat(:, n), [nproma, size(blocked, 2)], pad=[padding])
    end do
  end function

  ! (element, n) as (nproma, n, nblks)
  pure function blocks_last(flat) result(blocked)
    real(wp), intent(in) :: flat(:, :)
    real(wp) :: blocked(nproma, size(flat, 2), blocks_for(size(flat, 1)))
    blocked = reshape(blocks_second(flat), shape(blocked), order=[1, 3, 2])
  end function

  subroutine set_pair(mesh, table)
    type(fencil_mesh), intent(inout) :: mesh
    integer, intent(in) :: table(:, :)
    integer :: n(nproma, blocks_for(size(table, 1)), size(table, 2))
    n = int(blocks_second(real(table, wp)))
    call mesh%set_table("C2E2C", idx=merge(mod(n - 1, nproma) + 1, 0, n > 0), &
                        blk=(n - 1)/nproma + 1, count=size(table, 1))
  end subroutine

  subroutine torus_table(runtime, spec, c2e2c)
    type(fencil_runtime), intent(in) :: runtime
    character(*), intent(in) :: spec
    integer, allocatable, intent(out) :: c2e2c(:, :)
    type(fencil_mesh) :: mesh
    call mesh%create(runtime, spec)
    call mesh%get_table("C2E2C", c2e2c)
    call mesh%free(stat, errmsg)
    call succeeded("reading a table")
  end subroutine
end module
