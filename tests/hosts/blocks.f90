! ICON's blocks, with the last one partly filled, on each form of table.
program blocks
  use icon_mesh
  implicit none
  integer, parameter :: cells = 60
  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: mesh
  integer, allocatable :: c2e2c(:, :)
  real(wp) :: p(cells, nlev), w(cells, 3), area(cells)

  p = reshape(numbers(size(p)), shape(p))
  w = reshape(numbers(size(w)), shape(w)) - 500
  area = numbers(cells) + 1
  call runtime%create()
  call torus_table(runtime, "torus:6x5", c2e2c)
  call expect(minval(c2e2c) == 1 .and. maxval(c2e2c) == cells, "a table counts from 1")

  call mesh%create(runtime, "torus:6x5")
  call compare("the mesh's own table")

  c2e2c(::4, 2) = 0
  call mesh%create(runtime)
  call mesh%set_table("C2E2C", c2e2c)
  call compare("a flat table")

  call mesh%create(runtime)
  call mesh%set_table("C2E2C", int(blocks_second(real(c2e2c, wp))), cells)
  call compare("a blocked table")

  call mesh%create(runtime)
  call set_pair(mesh, c2e2c)
  call compare("idx and blk")

  c2e2c(::5, 1) = -1
  call mesh%create(runtime)
  call mesh%set_table("C2E2C", int(c2e2c, c_int64_t))
  call compare("a table of int64")

  call location_not_first()
  call runtime%free()

contains

  subroutine compare(what)
    character(*), intent(in) :: what
    real(wp), allocatable, target :: p_(:, :, :), w_(:, :, :), area_(:, :, :), out_(:, :, :)
    real(wp), allocatable, target :: w_second(:, :, :)
    real(wp) :: expected(cells, nlev), total
    type(fencil_call) :: step
    expected = gathered(c2e2c, p, w, area)
    allocate (p_, source=blocks_last(p))
    allocate (w_, source=blocks_last(w))
    allocate (w_second, source=blocks_second(w))
    allocate (area_, source=blocks_last(reshape(area, [cells, 1])))
    allocate (out_, source=blocks_last(0*p))

    step = call_of(runtime, gather, mesh)
    call step%bind("p", p_, count=cells)
    call step%bind("w", w_, count=cells)
    call step%bind("area", area_(:, 1, :), count=cells)
    call step%bind("out", out_, count=cells)
    call run(step, what)
    call expect(all(out_ == blocks_last(expected)), what // ": values, and untouched padding")
    call step%get("total", total)
    call expect(total == sum(expected), what // ": a fold leaves out the padding")

    w_second = 2*w_second
    call step%bind("w", w_second, "Cell, nblks, C2E2C", cells)
    call run(step, what)
    call expect(all(out_ == blocks_last(2*expected)), what // ": (nproma, nblks, slots)")
    call step%free()
    call mesh%free()
  end subroutine

  subroutine location_not_first()
    real(wp), target :: out(nproma, nlev, 9)
    type(fencil_call) :: step
    integer :: c, k
    call mesh%create(runtime)
    call mesh%set_table("N2N", c2e2c)
    step = call_of(runtime, "connectivity N2N: Node -> Node; fencil f(out: float64[K, Node]) { &
                   &out <- index(Node)[N2N[2]] + 100 * index(K); }", mesh)
    out = padding
    call step%bind("out", out, "Node, K, nblks", cells)
    call run(step, "a location of the host's own")
    call expect(all(out == blocks_last(reshape( &
                [((c2e2c(c, 3) - 1 + 100.0_wp*k, c=1, cells), k=0, nlev - 1)], [cells, nlev]))), &
                "blocks are along the location, wherever it is declared")
    call step%free()
    call mesh%free()
  end subroutine
end program
