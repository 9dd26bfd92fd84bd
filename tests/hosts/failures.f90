! A bad argument gives a status and a message, with or without `stat`, and nothing is written.
program failures
  use checks
  implicit none
  character(*), parameter :: doubling = "fencil f(u: float64[Cell, K], c: int8, &
                                        &out: float64[Cell, K]) { out <- c * u; }"
  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: mesh
  type(fencil_call) :: step
  real(wp), target :: u(18, 2) = 1, out(18, 2) = -1

  call runtime%create()
  call mesh%create(runtime, "torus:3x3")
  step = call_of(runtime, doubling, mesh)
  call step%bind("out", out)
  call bad_bindings()
  call kept_failures()
  call step%free()
  call mesh%free()
  call bad_tables()
  call bad_handles()
  call runtime%free()

contains

  ! Also binds good arguments again, for the next bad one to replace.
  subroutine refused(words)
    character(*), intent(in) :: words
    call failed_with(words)
    call step%run(stat)
    call expect(stat /= fencil_ok .and. all(out == -1), "no run after: " // words)
    call step%bind("u", u)
    call step%set("c", 2, stat, errmsg)
    call succeeded("binding again")
  end subroutine

  subroutine bad_bindings()
    real(c_float), target :: single(18, 2)
    real(wp), target :: blocked(4, 2, 4), huge_rank(1, 1, 1, 1, 1, 1, 1, 1, 1)
    real(wp), allocatable, target :: unallocated(:, :)
    real(wp), pointer :: dangling(:, :) => null()
    call step%bind("u", single, stat=stat, errmsg=errmsg)
    call refused("float32")
    call step%bind("u", u(:, 1), stat=stat, errmsg=errmsg)
    call refused("`u`")
    call step%bind("u", u(:17, :))
    call step%run(stat, errmsg)
    call refused("17")
    call step%bind("u", unallocated, stat=stat, errmsg=errmsg)
    call refused("not allocated")
    call step%bind("u", dangling, stat=stat, errmsg=errmsg)
    call refused("not allocated or associated")
    call step%bind("u", huge_rank, stat=stat, errmsg=errmsg)
    call refused("too many dimensions")
    call step%bind("u", u, "Cell,Level", stat=stat, errmsg=errmsg)
    call refused("`axes` calls K")
    call step%bind("u", u, "Cell", stat=stat, errmsg=errmsg)
    call refused("[Cell,K]")
    call step%bind("u", u, origin=[0], stat=stat, errmsg=errmsg)
    call refused("`origin`")
    call step%bind("u", u, count=18, stat=stat, errmsg=errmsg)
    call refused("one for the blocks")
    call step%bind("u", blocked, count=18, stat=stat, errmsg=errmsg)
    call refused("4 blocks of 4 elements, but `count` is 18")
    call step%set("c", 300, stat, errmsg)
    call refused("int8")
    call step%set("c", "two", stat, errmsg)
    call refused("not a real")
  end subroutine

  subroutine kept_failures()
    call step%bind("nonsense", u, "Cell,K")
    call step%set("c", "two")
    call step%set("c", 2)
    call step%run()
    call expect(index(step%message(), "nonsense") > 0, "the first failure is the one kept")
    call step%run(stat, errmsg)
    call failed_with("nonsense")
    call expect(all(out == -1), "a kept failure stops a run")
    call run(step, "a run after the report")
    call expect(all(out == 2), "a reported failure is over")
    call step%freeze("nonsense")
    call step%free(stat, errmsg)
    call failed_with("nonsense")
  end subroutine

  subroutine bad_tables()
    integer :: ones(2, 2, 1) = 1
    real(wp), allocatable :: values(:, :)
    call mesh%create(runtime)
    call mesh%set_table("C2E2C", ones, 5, stat, errmsg)
    call failed_with("`count`")
    call mesh%set_table("C2E2C", 3*ones, ones, 4, stat, errmsg)
    call failed_with("above nproma")
    call mesh%set_table("C2E2C", ones, ones(:1, :, :), 4, stat, errmsg)
    call failed_with("differ in shape")
    call mesh%set_table("C2E2C", ones, 3*ones, 4)
    step = call_of(runtime, "fencil f(u: float64[Cell]) { u <- 2 * u[C2E2C[0]]; }", mesh)
    call step%bind("u", u(:4, 1))
    call step%run(stat, errmsg)
    call failed_with("table of C2E2C")
    call expect(all(u == 1), "no run with a table entry out of range")
    call step%free()
    call mesh%free()

    call mesh%create(runtime, "torus:3x3")
    call mesh%get_variable("cell_area", values, stat, errmsg)
    call failed_with("has rank 1")
    call expect(size(values) == 0, "a result is empty after a failure")
    call mesh%free()
  end subroutine

  subroutine bad_handles()
    type(fencil_runtime) :: bad
    type(fencil_module) :: source
    call source%parse(runtime, "fencil f() {} fencil g() {}")
    call step%create(source, stat=stat, errmsg=errmsg)
    call failed_with("note: name one as the `entry` of `create`")
    call step%free()
    call source%free()

    call bad%create(options=["colour=red"])
    call mesh%create(bad, "torus:3x3")
    call source%parse(runtime, doubling, mesh)
    call step%create(source)
    call step%bind("u", u, count=3)
    call step%run(stat, errmsg)
    call expect(stat == fencil_bad_usage, "the status is inherited")
    call failed_with("colour")

    call step%free()
    call step%run(stat)
    call expect(stat == fencil_bad_usage, "a freed handle is refused")
    call source%parse(runtime, "fencil f( {", name="broken.fen", stat=stat, errmsg=errmsg)
    call failed_with("broken.fen:1:")

    call source%load(runtime, "first.fen")
    call source%parse(runtime, doubling, stat=stat, errmsg=errmsg)
    call failed_with("first.fen")

    ! The call's `stat` has received the failure of these too, so freeing them does not stop.
    call mesh%free()
    call bad%finalize()
    call bad%free()
  end subroutine
end program
