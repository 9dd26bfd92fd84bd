! Three ranks of a split communicator. The first rank of the world stays out, so that any use of
! MPI_COMM_WORLD would hang.
program ranks
  use mpi_f08
  use icon_mesh
  implicit none
  integer, parameter :: cells = 96
  type(fencil_runtime) :: runtime
  type(MPI_Comm) :: team
  integer, allocatable :: c2e2c(:, :)
  real(wp) :: p(cells, nlev), w(cells, 3), area(cells), expected(cells, nlev)
  integer :: world, me

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, world)
  call MPI_Comm_split(MPI_COMM_WORLD, min(world, 1), -world, team)
  call MPI_Comm_rank(team, me)
  if (world > 0) then
    call runtime%create(team%MPI_VAL, ["distribute=always"], stat, errmsg)
    call succeeded("creating a runtime")
    call expect(runtime%rank() == me, "ranks are those of the communicator")
    call expect(runtime%ranks() == 3, "there are three ranks")
    call torus_table(runtime, "torus:8x6", c2e2c)
    p = reshape(numbers(size(p)), shape(p))
    w = 2
    area = 3
    expected = gathered(c2e2c, p, w, area)
    call owned_fields()
    call decomposed_mesh()
    call cartesian_halos()
    call runtime%finalize(stat, errmsg)
    call succeeded("finalizing")
    call runtime%free()
  end if
  call MPI_Comm_free(team)
  call MPI_Finalize()

contains

  subroutine owned_fields()
    type(fencil_mesh) :: mesh
    type(fencil_call) :: step
    type(fencil_field) :: field
    real(wp) :: out(cells, nlev), messages
    call mesh%create(runtime, "torus:8x6")
    step = call_of(runtime, gather, mesh)
    call step%initialize([character(6) :: "p=0", "w=2", "area=3"], ["K=5"])
    call step%get_field("p", field)
    call field%copy_from(p, merge("Cell,J", "Cell,K", me == 1), stat=stat, errmsg=errmsg)
    call failed_with("`axes` calls K")
    call field%copy_from(p)
    call field%free()
    call run(step, "owned fields")
    call step%get_field("out", field)
    call field%copy_to(out)
    call step%get_statistic("messages", messages)
    call expect(all(out == expected) .and. messages > 0, "owned fields are distributed")
    call field%free()
    call step%free()
    call mesh%free()
  end subroutine

  subroutine decomposed_mesh()
    type(fencil_mesh) :: mesh
    type(fencil_call) :: step
    real(wp), allocatable, target :: p_(:, :, :), w_(:, :, :), area_(:, :), out_(:, :, :)
    real(wp), allocatable :: local_p(:, :), mine(:, :)
    integer, allocatable :: global(:), table(:, :)
    integer :: owner(cells), local(cells), all_cells(cells), c, n, owned
    logical :: halo(cells)
    real(wp) :: total
    all_cells = [(c, c=cells, 1, -1)]
    owner = [(mod(int(c/11.0), 3), c=1, cells)]
    halo = [(owner(c) /= me .and. any(owner(c2e2c(c, :)) == me), c=cells, 1, -1)]
    allocate (global, source=[pack(all_cells, owner(all_cells) == me), pack(all_cells, halo)])
    n = size(global)
    owned = count(owner == me)
    local = 0
    local(global) = [(c, c=1, n)]
    table = reshape(local([c2e2c(global, :)]), [n, 3])

    call mesh%create(runtime)
    call set_pair(mesh, table)
    call mesh%set_owners("Cell", global, owner(global))
    step = call_of(runtime, gather, mesh)

    local_p = p(global, :)
    local_p(owned + 1:, :) = -1
    allocate (p_, source=blocks_last(local_p))
    allocate (w_, source=blocks_last(w(global, :)))
    allocate (out_, source=blocks_last(0*local_p))
    allocate (area_(nproma, blocks_for(n)), source=3.0_wp)
    call step%bind("p", p_, count=n)
    call step%bind("w", w_, count=n)
    call step%bind("area", area_, count=n)
    call step%bind("out", out_, count=n)
    call run(step, "a decomposed mesh")
    call step%get("total", total)
    mine = reshape(reshape(out_, [nproma, blocks_for(n), nlev], order=[1, 3, 2]), &
                   [nproma*blocks_for(n), nlev])
    call expect(all(mine(:owned, :) == expected(global(:owned), :)), "halos are exchanged")
    call expect(all(mine(n + 1:, :) == padding), "the last block's padding stays")
    call expect(total == sum(expected), "a fold counts each cell once")
    call step%free()
    call mesh%free()
  end subroutine

  ! Each rank owns four columns of u(K, I), and has one of each neighbor.
  subroutine cartesian_halos()
    type(fencil_call) :: step
    real(wp) :: whole(3, 0:11), answer(3, 0:11)
    real(wp), allocatable, target :: u(:, :)
    integer :: first, last, before, after
    whole = reshape(numbers(size(whole)), shape(whole))
    answer = whole
    answer(:, 1:10) = whole(:, 0:9) - 2*whole(:, 2:11)
    first = 4*me
    last = first + 3
    before = merge(1, 0, me > 0)
    after = merge(1, 0, me < 2)
    allocate (u(0:2, first - before:last + after), source=-1.0_wp)
    u(:, first:last) = whole(:, first:last)

    step = call_of(runtime, "fencil f(u: float64[I, K]) { &
                   &u @ (I: 1 .. 11) <- u[I - 1] - 2 * u[I + 1]; }")
    call step%bind("u", u, "K,I", origin=lbound(u), halo_before=[0, before], halo_after=[0, after])
    if (me == 2) call step%bind("nonsense", u)
    call step%run()
    call step%compile()
    if (me == 1) call step%check(stat)
    call step%run(stat, errmsg)
    call failed_with("nonsense")
    call expect(all(u(:, first:last) == whole(:, first:last)), "one rank's failure stops all")
    call run(step, "halos")
    call expect(all(u(:, first:last) == answer(:, first:last)), "Cartesian halos are exchanged")

    if (me == 0) call step%freeze("nonsense")
    call step%run(stat)
    call expect((stat /= fencil_ok) .eqv. me == 0, "a failure between runs leaves no rank waiting")
    call step%free()
  end subroutine
end program
