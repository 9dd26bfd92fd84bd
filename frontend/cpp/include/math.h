#pragma once

#include <cmath>

// Unlike <cmath>, this has every overload in the global namespace.
using std::abs, std::fabs, std::floor, std::ceil, std::trunc, std::round, std::sqrt, std::cbrt,
    std::exp, std::exp2, std::log, std::tgamma, std::sin, std::cos, std::tan, std::asin, std::acos,
    std::atan, std::sinh, std::cosh, std::tanh, std::asinh, std::acosh, std::atanh, std::isnan,
    std::isinf, std::isfinite, std::pow, std::atan2, std::fmod, std::fmin, std::fmax, std::copysign,
    std::fma, std::rint, std::nearbyint, std::hypot, std::log10, std::log2, std::log1p, std::expm1,
    std::erf, std::erfc;
