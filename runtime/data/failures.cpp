#include "runtime/data/failures.hpp"

#include <cstring>

namespace fencil {
namespace {

/// A diagnostic travels as a row of numbers and strings. All ranks have one byte order.
class DiagnosticWriter {
 public:
  void operator()(int number) { bytes.append(reinterpret_cast<char*>(&number), sizeof number); }
  void operator()(const std::string& text) {
    (*this)(static_cast<int>(text.size()));
    bytes += text;
  }
  void operator()(const std::optional<std::string>& text) {
    (*this)(text ? 1 : 0);
    if (text) (*this)(*text);
  }
  template <typename T>
  void count(const std::vector<T>& list) {
    (*this)(static_cast<int>(list.size()));
  }

  std::string bytes;
};

class DiagnosticReader {
 public:
  explicit DiagnosticReader(std::string_view bytes) : rest_(bytes) {}

  void operator()(int& number) { number = take_number(); }
  void operator()(std::string& text) { text = take(take_number()); }
  void operator()(std::optional<std::string>& text) {
    if (take_number() != 0) (*this)(text.emplace());
  }
  template <typename T>
  void count(std::vector<T>& list) {
    list.resize(take_number());
  }

 private:
  std::string_view take(size_t size) {
    expect(size <= rest_.size(), "a diagnostic arrives whole");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  int take_number() {
    int number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  std::string_view rest_;
};

/// The one list of the parts that travel, for both writing and reading.
void transfer_parts(auto& diagnostic, auto& transfer) {
  transfer(diagnostic.place.file);
  transfer(diagnostic.place.line);
  transfer(diagnostic.place.column);
  transfer(diagnostic.place.excerpt);
  transfer(diagnostic.cause);
  transfer(diagnostic.report);
  transfer.count(diagnostic.notes);
  for (auto& note : diagnostic.notes) {
    transfer(note.text);
    transfer(note.remedy);
    transfer.count(note.arguments);
    for (auto& argument : note.arguments) transfer(argument);
  }
}

Announcement announcement_of(const FailureReport& failure) {
  DiagnosticWriter writer;
  transfer_parts(failure.diagnostic, writer);
  return {static_cast<int>(failure.kind), failure.diagnostic.message(), std::move(writer.bytes)};
}

FailureReport report_of(const RankFailure& failure) {
  const Announcement& announced = failure.announcement();
  FailureReport report{static_cast<FailureKind>(announced.code), {}, true};
  if (announced.details.empty()) {
    report.diagnostic = diagnose(announced.summary);
  } else {
    DiagnosticReader reader(announced.details);
    transfer_parts(report.diagnostic, reader);
  }
  if (announced.rank >= 0)
    report.diagnostic.notes.push_back(
        {fmt::format("on rank {} of {}", announced.rank, announced.ranks)});
  return report;
}

}  // namespace

void together(Communicator* ranks, const std::function<void()>& work, bool ends_agreed) {
  if (!ranks) {
    work();
    return;
  }
  try {
    work();
  } catch (const RankFailure&) {
    throw;
  } catch (const std::exception&) {
    announce(ranks, current_failure());
  }
  if (!ends_agreed) ranks->agree("sequence of steps");
}

void deferring(Communicator& ranks, const std::function<void()>& work) {
  try {
    if (!ranks.has_deferred()) work();
  } catch (const std::exception&) {
    ranks.defer(announcement_of(current_failure()));
  }
}

FailureReport current_failure() {
  try {
    throw;
  } catch (const RankFailure& failure) {
    return report_of(failure);
  } catch (const Interrupted& error) {
    return {FailureKind::Interrupted, error.diagnostic()};
  } catch (const MemoryError& error) {
    return {FailureKind::OutOfMemory, error.diagnostic()};
  } catch (const std::bad_alloc&) {
    return {FailureKind::OutOfMemory, {.cause = "out of memory"}};
  } catch (const UsageError& error) {
    return {FailureKind::BadUsage, error.diagnostic()};
  } catch (const std::invalid_argument& error) {
    return {FailureKind::BadUsage, diagnostic_of(error)};
  } catch (const InternalError& error) {
    return {FailureKind::Internal, diagnostic_of(error)};
  } catch (const std::exception& error) {
    return {FailureKind::BadInput, diagnostic_of(error)};
  }
}

void announce(Communicator* ranks, const FailureReport& failure) {
  if (ranks) ranks->announce(announcement_of(failure));
  throw RankFailure(announcement_of(failure));
}

}  // namespace fencil
