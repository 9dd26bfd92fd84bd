// Moves a workload's compulsory bytes, and does nothing else.
#include <algorithm>
#include <cstdint>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
using Vector [[gnu::vector_size(kVectorBytes)]] = long long;

struct Line {
  Vector parts[64 / kVectorBytes];
};

void store_past_caches(Vector* to, Vector value) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), value);
#elif defined(__AVX__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), value);
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), value);
#else
  *to = value;
#endif
}

/// Mirrored in limit.py. Both counts of lines are multiples of threads times streams.
struct Traffic {
  const Line* input;
  int64_t input_lines;
  Line* output;
  int64_t output_lines;
  /// The output is read as well, as in a sweep in place.
  int64_t in_place;
  int64_t threads;
  /// How many places a thread reads at once, and how many it writes.
  int64_t read_streams;
  int64_t write_streams;
  /// Lines that a thread reads before it turns to writing.
  int64_t burst;
  /// In lines; 0 for none.
  int64_t prefetch;
  int64_t non_temporal;
};

template <bool kNonTemporal>
Vector move_share(const Traffic t, int64_t thread) {
  const Line* input = t.input + t.input_lines / t.threads * thread;
  Line* output = t.output + t.output_lines / t.threads * thread;
  const int64_t reads = t.input_lines / t.threads / t.read_streams;
  const int64_t writes = t.output_lines / t.threads / t.write_streams;
  const int64_t burst = std::max<int64_t>(t.burst / t.read_streams, 1);
  constexpr int kFraction = 24;
  const int64_t writes_per_read = (writes << kFraction) / reads;

  Vector sum{};
  for (int64_t read = 0, written = 0; read < reads;) {
    for (const int64_t stop = std::min(read + burst, reads); read < stop; ++read) {
      for (int64_t stream = 0; stream < t.read_streams; ++stream) {
        const Line* line = input + stream * reads + read;
        if (t.prefetch) __builtin_prefetch(line + t.prefetch);
        for (const Vector& part : line->parts) sum ^= part;
      }
    }
    const int64_t due = read == reads ? writes : read * writes_per_read >> kFraction;
    for (; written < due; ++written) {
      for (int64_t stream = 0; stream < t.write_streams; ++stream) {
        Line* line = output + stream * writes + written;
        if (t.prefetch && !kNonTemporal) __builtin_prefetch(line + t.prefetch, 1);
        for (Vector& part : line->parts) {
          const Vector value = (t.in_place ? part : sum) | 1;
          if constexpr (kNonTemporal) {
            store_past_caches(&part, value);
          } else {
            part = value;
          }
        }
      }
    }
  }
  return sum;
}

}  // namespace

/// Returns the exclusive or of all words of the input, and makes every word of the output odd.
extern "C" int64_t move_bytes(const Traffic* traffic) {
  int64_t checksum = 0;
#pragma omp parallel for reduction(^ : checksum)
  for (int64_t thread = 0; thread < traffic->threads; ++thread) {
    const Vector sum = traffic->non_temporal ? move_share<true>(*traffic, thread)
                                             : move_share<false>(*traffic, thread);
    for (int lane = 0; lane < kVectorBytes / 8; ++lane) checksum ^= sum[lane];
  }
  return checksum;
}
