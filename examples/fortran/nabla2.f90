! Usage: nabla2 nabla2.fen [GLOBAL_GRID.nc]
! A solid-body rotation is an eigenvector of the vector Laplacian, with the value -2 / radius^2.
program main
  use, intrinsic :: iso_fortran_env, only: real64
  use fencil
  implicit none
  integer, parameter :: levels = 20
  real(real64), parameter :: radius = 6371229
  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: mesh
  type(fencil_module) :: source
  type(fencil_call) :: nabla2
  real(real64), allocatable, target :: vn(:, :), out(:, :)
  real(real64), allocatable :: latitude(:), eastward(:)
  real(real64) :: eigenvalue
  character(4096) :: path = "nabla2.fen", grid = "icosahedral:R2B4"
  integer :: k, stat

  if (command_argument_count() > 0) call get_command_argument(1, path)
  if (command_argument_count() > 1) call get_command_argument(2, grid)

  call runtime%create()
  call mesh%create(runtime, grid)
  call mesh%get_variable("elat", latitude)
  call mesh%get_variable("zonal_normal_primal_edge", eastward)
  call source%load(runtime, path, mesh)
  call nabla2%create(source, stat=stat)  ! Also reports a failure of any line above.
  if (stat /= fencil_ok) error stop nabla2%message()

  allocate (vn(size(latitude), levels), out(size(latitude), levels))
  do k = 1, levels
    vn(:, k) = k*cos(latitude)*eastward
  end do

  ! The geometry comes from the mesh. Then the host's arrays take the place of two fields.
  call nabla2%initialize(["vn=0"], ["K=1"])
  call nabla2%bind("vn", vn)
  call nabla2%bind("out", out)
  call nabla2%run(stat)
  if (stat /= fencil_ok) error stop nabla2%message()

  eigenvalue = sum(vn*out)/sum(vn*vn)*radius**2
  print "(a, f0.3)", "eigenvalue: ", eigenvalue

  call nabla2%free()
  call source%free()
  call mesh%free()
  call runtime%free()
  if (.not. abs(eigenvalue + 2) < 0.05) stop 1
end program
