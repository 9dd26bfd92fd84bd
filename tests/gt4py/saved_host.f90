! Usage: saved_host MESH
! Runs flux.fen, which GT4Py's backend has saved, on e.bin and w.bin, and writes out.bin.
program main
  use, intrinsic :: iso_fortran_env, only: real64
  use fencil
  implicit none
  integer, parameter :: cells = 5120, edges = 7680, levels = 9
  type(fencil_runtime) :: runtime
  type(fencil_mesh) :: mesh
  type(fencil_module) :: source
  type(fencil_call) :: flux
  real(real64), allocatable, target :: e(:, :), w(:, :), out(:, :)
  character(4096) :: grid
  integer :: unit, stat

  call get_command_argument(1, grid)
  allocate (e(edges, levels), w(cells, 3), out(cells, levels), source=0.0_real64)
  open (newunit=unit, file="e.bin", access="stream", status="old")
  read (unit) e
  open (newunit=unit, file="w.bin", access="stream", status="old")
  read (unit) w

  call runtime%create()
  call mesh%create(runtime, grid)
  call source%load(runtime, "flux.fen", mesh)
  call flux%create(source)
  call flux%bind("e", e)
  call flux%bind("w", w)
  call flux%set("top", 2)
  call flux%bind("out", out)
  call flux%run(stat)
  if (stat /= fencil_ok) error stop flux%message()

  open (newunit=unit, file="out.bin", access="stream", status="new")
  write (unit) out
  close (unit)
end program
