#include "runtime/hosts/command/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace fencil::cli {

bool has_color(FILE* stream) {
  const char* refused = std::getenv("NO_COLOR");
  const char* kind = std::getenv("TERM");
  return columns_of(stream) > 0 && !(refused && *refused) && kind &&
         std::string_view(kind) != "dumb";
}

int columns_of(FILE* stream) {
  constexpr int kUsual = 80;
  if (isatty(fileno(stream)) == 0) return 0;
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsual;
}

void Progress::show(int64_t done, int64_t total) {
  using namespace std::chrono_literals;
  if (!is_wanted_) return;
  const Clock::time_point now = Clock::now();
  if (done == 1) next_ = (start_ = now) + 500ms;
  if (done == total) clear();
  if (done == total || now < next_) return;
  next_ = now + 100ms;
  const double each =
      std::chrono::duration<double>(now - start_).count() / static_cast<double>(done - 1);
  std::fprintf(stderr, "\rstep %lld of %lld, %.0f s left\033[K", static_cast<long long>(done),
               static_cast<long long>(total), each * static_cast<double>(total - done));
  is_shown_ = true;
}

void Progress::clear() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
  is_shown_ = false;
}

}  // namespace fencil::cli
