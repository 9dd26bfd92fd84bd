! A failure that no `stat` receives stops the program. The argument picks how it comes about.
program unreceived
  use checks
  implicit none
  character(*), parameter :: text = "fencil f(u: float64[I]) { u <- 1; }"
  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: mesh
  type(fencil_module) :: source
  type(fencil_field) :: field
  type(fencil_call) :: step, other
  character(20) :: way

  call get_command_argument(1, way)
  call runtime%create()
  call source%parse(runtime, text)
  call step%create(source)
  select case (way)
  case ("runtime")
    call runtime%create(options=["nonsense=1"])
    call runtime%free()
  case ("mesh")
    call mesh%create(runtime, "nonsense.nc")
    call mesh%free(errmsg=errmsg)
  case ("field")
    call step%get_field("nonsense", field)
    call field%free()
  case ("again")
    call source%load(runtime, "nonsense.fen")
    call source%parse(runtime, text)
  case ("inherited")
    call source%load(runtime, "nonsense.fen")
    call step%create(source)
    call step%free()
  case ("copy")
    other = step
    call other%freeze("nonsense")
    call step%free()
  case ("skipped")
    call source%load(runtime, "nonsense.fen")
    call step%create(source)
    call source%check(stat)
    call step%run()
    call step%free()
  end select
end program
