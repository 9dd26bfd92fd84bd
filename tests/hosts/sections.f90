! Cartesian arrays are used in place, whatever their type, rank and strides.
program sections
  use checks
  implicit none
  type(fencil_runtime) :: runtime

  call runtime%create()
  call strides()
  call components()
  call axes_and_origin()
  call kinds()
  call ranks()
  call runtime%free()

contains

  subroutine strides()
    real(wp), target :: u(-1:18, 3, 9), out(12, 0:13)
    real(wp) :: expected(12, 0:13)
    type(fencil_call) :: step
    step = call_of(runtime, "fencil f(u: float64[I, J], out: float64[I, J]) { &
                   &out <- u[I + 1] - 2 * u[J + 1]; }")
    out = -1
    call step%bind("u", u(18:8:-2, 2, 1:9:2))
    call step%bind("out", out(2:10:2, 12:3:-3))
    ! Only now, which a copy would miss.
    u = reshape(numbers(size(u)), shape(u))
    expected = out
    expected(2:10:2, 12:3:-3) = u(16:8:-2, 2, 1:7:2) - 2*u(18:10:-2, 2, 3:9:2)
    call run(step, "strides")
    call expect(all(out == expected), "sections are read and written in place")

    call step%bind("out", out(4:4, 5:5))
    expected(4, 5) = u(16, 2, 1) - 2*u(18, 2, 3)
    call step%bind("u", u(18:16:-2, 2, 1:3:2))
    out(4, 5) = -1
    call run(step, "one element")
    call step%bind("out", out(4:3, :1))
    call run(step, "no element")
    call expect(all(out == expected), "sections of one element and of none")
    call step%free()
  end subroutine

  subroutine components()
    type point
      real(wp) :: x, y, z
    end type
    type(point), target :: points(6)
    real(wp), pointer :: y(:)
    type(fencil_call) :: step
    step = call_of(runtime, "fencil f(x: float64[I], y: float64[I]) { y <- 3 * x; }")
    y => points(6:1:-1)%y
    call step%bind("x", points%x)
    call step%bind("y", y)
    points%x = numbers(6)
    points%z = 5
    call run(step, "components")
    call expect(all(y == 3*numbers(6)) .and. all(points%z == 5), "components are used in place")
    call step%free()
  end subroutine

  subroutine axes_and_origin()
    integer, target :: out(-2:1, 3:5, 10:11)
    integer :: i, j, k
    character(20) :: name = "out", axes = "K, I,J"
    type(fencil_call) :: step
    step = call_of(runtime, "fencil f(out: int32[I, J, K]) { &
                   &out <- int32(10000 * index(I) + 100 * index(J) + index(K)); }")
    call step%bind(name, out, axes, origin=lbound(out))
    call run(step, "axes")
    call expect(all([out] == [(((10000*i + 100*j + k, k=-2, 1), i=3, 5), j=10, 11)]), &
                "axes and origin follow the array's dimensions")
    call step%free()
  end subroutine

  subroutine kinds()
    integer(c_int8_t), target :: a(4) = 1_c_int8_t
    integer(c_int16_t), target :: b(4) = 300_c_int16_t
    integer(c_int32_t), target :: c(4) = 70000
    integer(c_int64_t), target :: d(4) = 2_c_int64_t**40
    real(c_float), target :: e(4) = 0.5
    logical(c_bool), target :: g(4) = .false.
    type(fencil_call) :: step
    step = call_of(runtime, "fencil f(a: int8[I], b: int16[I], c: int32[I], d: int64[I], &
                   &e: float32[I], g: bool[I]) { &
                   &{a, b, c, d, e, g} <- {-a, -b, -c, -d, -e, not g}; }")
    call step%bind("a", a(::2))
    call step%bind("b", b(::2))
    call step%bind("c", c(::2))
    call step%bind("d", d(::2))
    call step%bind("e", e(::2))
    call step%bind("g", g(::2))
    call run(step, "kinds")
    associate (sign => [-1, 1, -1, 1])
      call expect(all(a == sign .and. b == 300*sign .and. c == 70000*sign .and. &
                      d == 2_c_int64_t**40*sign .and. e == 0.5*sign .and. (g .eqv. sign < 0)), &
                  "every kind has its type")
    end associate
    call step%free()
  end subroutine

  subroutine ranks()
    real(wp), target :: u(2, 3, 2, 2, 3, 2, 4), factor, total
    type(fencil_call) :: step
    step = call_of(runtime, "fencil f(u: float64[A, B, C, D, E, F, G], factor: float64, &
                   &total: float64) { total <- fold(plus, 0) { factor * u * index(G); }; }")
    u = reshape(numbers(size(u)), shape(u))
    call step%bind("u", u(:, ::2, :, :, 2:, :, 4:1:-3))
    call step%bind("factor", factor)
    call step%bind("total", total)
    factor = 3
    call run(step, "ranks")
    call expect(total == 3*sum(u(:, ::2, :, :, 2:, :, 1)), "ranks 0 and 7 are used in place")
    call step%free()
  end subroutine
end program
