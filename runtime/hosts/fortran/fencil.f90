! fencil for Fortran 2018. Only this module is public; docs/fortran.md describes it.
!
!   call runtime%create()
!   call source%load(runtime, "smooth.fen")
!   call smooth%create(source)
!   call smooth%bind("u", u)
!   call smooth%run(stat, errmsg)
module fencil
  use fencil_c_api, only: fencil_ok, fencil_error, fencil_bad_usage, fencil_out_of_memory, &
                          fencil_internal_error, fencil_interrupted
  use fencil_calls, only: fencil_call
  use fencil_fields, only: fencil_field
  use fencil_meshes, only: fencil_mesh
  use fencil_modules, only: fencil_module
  use fencil_runtimes, only: fencil_runtime
  implicit none

contains

  function fencil_version() result(version)
    use fencil_c_api, only: c_version
    use fencil_strings, only: read_string
    character(:), allocatable :: version
    call read_string(c_version(), version)
  end function
end module
