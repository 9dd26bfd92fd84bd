// AddressSanitizer holds on to freed memory, and reserves terabytes of addresses.
#pragma once

namespace fencil::test {

#if defined(__has_feature)
inline constexpr bool kIsSanitized = __has_feature(address_sanitizer);
#else
inline constexpr bool kIsSanitized = false;
#endif

}  // namespace fencil::test
