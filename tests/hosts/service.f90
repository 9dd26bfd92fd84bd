! Scalars, owned fields, reloading, and what a mesh tells.
module stopping
  use, intrinsic :: iso_c_binding
  implicit none
contains
  integer(c_int) function at_third_time(context) bind(c)
    type(c_ptr), value :: context
    integer(c_int), pointer :: times
    call c_f_pointer(context, times)
    times = times + 1
    at_third_time = merge(1, 0, times == 3)
  end function
end module

program service
  use icon_mesh
  use stopping
  implicit none
  type(fencil_runtime) :: runtime
  character(:), allocatable :: problem

  call expect(verify(fencil_version(), "0123456789.") == 0 .and. len(fencil_version()) >= 5, &
              "the version is a number")
  call runtime%create(options=[character(20) :: "", "threads=1", "cache=off"])
  call expect(all([runtime%threads(), runtime%rank(), runtime%ranks()] == [1, 0, 1]), &
              "padded options are read")
  call runtime%cache_problem(problem)
  call expect(index(problem, "turned off") > 0, "the runtime says why it has no disk cache")
  call scalars_and_reload()
  call warning()
  call endless_loop()
  call owned_fields()
  call profiling()
  call gradient()
  call runtime%free()

contains

  subroutine gradient()
    type(fencil_module) :: source
    type(fencil_call) :: step
    real(c_double), target :: t(2), slopes(2)
    t = [1, 2]
    call source%parse(runtime, "fencil f(t: float64[I], cost: float64) { cost <- sum(t * t, I); }")
    call step%create(source, options=[character(20) :: "gradient=cost", "wrt=t"])
    call step%bind("t", t)
    call step%bind("t.gradient", slopes)
    call run(step, "a gradient")
    call expect(all(slopes == 2 * t), "the gradient is written")
    call step%free()
    call source%free()
  end subroutine

  subroutine profiling()
    type(fencil_runtime) :: measured
    type(fencil_module) :: source
    type(fencil_call) :: step
    character(:), allocatable :: report
    integer :: bytes
    call measured%create(options=["profile=true"])
    call source%parse(measured, "fencil count(n: int64) { n <- n + 1; }")
    call step%create(source)
    call step%run()
    call step%run()
    call measured%profile(report, clear=.true.)
    call expect(index(report, "2 calls") > 0, "the profile counts calls")
    call measured%profile(file="profile.html", stat=stat, errmsg=errmsg)
    call succeeded("writing a profile")
    inquire (file="profile.html", size=bytes)
    call expect(bytes > 0, "the page is written")
    call step%free()
    call source%free()
    call measured%free()
  end subroutine

  subroutine endless_loop()
    type(fencil_module) :: source
    type(fencil_call) :: step
    integer(c_int), target :: times
    integer :: stat
    times = 0
    call source%parse(runtime, "fencil f(n: int64) { while (true) { n <- n + 1; } }")
    call step%create(source)
    call step%stop_when(at_third_time, c_loc(times))
    call step%run(stat)
    call expect(stat == fencil_interrupted .and. times == 3, "the host stops a loop")
    call step%free()
    call source%free()
  end subroutine

  subroutine warning()
    type(fencil_module) :: source
    character(:), allocatable :: text
    call source%parse(runtime, "fencil f(x: float64) { x <- 1/2 * x + 1/3; }")
    call source%warnings(text)
    call expect(index(text, "warning: `1/2`") > 0 .and. index(text, "warning: `1/3`") > 0, &
                "a module has its warnings")
    call source%free()
  end subroutine

  subroutine scalars_and_reload()
    character(*), parameter :: head = "fencil other() {} &
                                      &fencil f(x: float64, on: bool, y: float64, big: bool) "
    type(fencil_module) :: source
    type(fencil_call) :: step
    real(c_float) :: y
    logical :: big, changed
    call source%parse(runtime, head // "{ y <- if on then 2 * x else x; big <- x > 1; }")
    call step%create(source, "f   ")
    call step%set("x", 1.5)
    call step%set("on", .true.)
    call step%freeze("x")
    call step%compile(background=.true.)
    call run(step, "scalars")
    call expect(.not. step%is_compiling(), "a run waits for the compilation")
    call step%get("y", y)
    call step%get("big", big)
    call expect(y == 3 .and. big, "scalars are converted both ways")

    call source%reload(head // "{ y <- ", stat=stat)
    call expect(stat == fencil_error, "a wrong text is refused")
    call source%reload(head // "{ y <- 10 * x; big <- not on; }", changed)
    call run(step, "a reloaded fencil")
    call step%get("y", y)
    call step%get("big", big)
    call expect(changed .and. y == 15 .and. .not. big, "a call takes the new text")

    call step%clear()
    call step%run(stat, errmsg)
    call failed_with("no argument for `x")
    call step%free()
    call source%free()
  end subroutine

  subroutine owned_fields()
    integer, parameter :: cells = 80
    type(fencil_mesh) :: mesh
    type(fencil_module) :: source
    type(fencil_field) :: field, again
    type(fencil_call) :: step
    real(wp) :: p(cells, nlev), back(2*nlev, cells), assigned
    real(wp), allocatable :: area(:), signs(:, :)
    integer, allocatable :: extents(:)
    character(:), allocatable :: text
    integer :: count
    call mesh%create(runtime, "icosahedral:R2B0")
    call mesh%get_count("Cell", count)
    call mesh%get_variable("cell_area", area)
    call mesh%get_variable("orientation_of_normal", signs)
    call mesh%describe(text)
    call expect(count == cells .and. index(text, "80") > 0, "the mesh tells its size")
    call expect(size(signs) == 3*cells .and. all(abs(signs) == 1) .and. sum(signs) == 0, &
                "a variable of integers is converted")

    p = reshape(numbers(size(p)), shape(p))
    call source%parse(runtime, "fencil f(p: float64[Cell, K], cell_area: float64[Cell]) { &
                      &p <- p * cell_area; }", mesh)
    call field%create(source, "float64[Cell, K]", ["K=5"])
    call field%copy_from(blocks_last(p), count=cells)
    call field%get_shape(extents)
    call step%create(source)
    call step%initialize(["p=0"], ["K=5"])
    call step%bind("p", field)
    call run(step, "owned fields")
    call expect(all(extents == [cells, nlev]), "a field tells its shape")
    p = p*spread(area, 2, nlev)

    call step%get_field("p", again)
    back = -1
    call again%copy_to(back(::2, :), "K,Cell", stat=stat, errmsg=errmsg)
    call succeeded("copy_to")
    call expect(all(back(::2, :) == transpose(p)) .and. all(back(2::2, :) == -1), &
                "a field is copied in from blocks, and out to a section")
    call again%copy_to(back, "K", stat=stat, errmsg=errmsg)
    call failed_with("`axes`")
    call step%get_statistic("assigned", assigned)
    call expect(assigned > 0, "a run is counted")

    call step%save(["p=service.npy"])
    call step%initialize(["p=service.npy"])
    call step%label("p", ["units=Pa"])
    call step%append(["p=service-history.nc"], ["steps=2"])
    call step%initialize(["p=0"], ["K=5"])
    call step%clear()
    call step%restart("service-history.nc")
    call again%free()
    call step%get_field("p", again)
    call again%copy_to(back(2::2, :), "K,Cell", stat=stat, errmsg=errmsg)
    call succeeded("saving")
    call expect(all(back(2::2, :) == transpose(p)), "a saved field reads back")

    call mesh%free()
    call source%free()
    call field%free()
    call again%free()
    call step%free()
  end subroutine
end program
