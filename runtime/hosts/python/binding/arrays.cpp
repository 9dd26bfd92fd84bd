#include "arrays.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "dlpack.hpp"
#include "masks.hpp"

namespace fencil::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct Element {
  const char* name;
  Code code;
  uint8_t bits;
};

// In the order of the C interface, which counts from FENCIL_BOOL.
constexpr std::array<Element, 11> elements{{{"bool", Code::Bool, 8},
                                            {"int8", Code::Int, 8},
                                            {"int16", Code::Int, 16},
                                            {"int32", Code::Int, 32},
                                            {"int64", Code::Int, 64},
                                            {"uint8", Code::UInt, 8},
                                            {"uint16", Code::UInt, 16},
                                            {"uint32", Code::UInt, 32},
                                            {"uint64", Code::UInt, 64},
                                            {"float32", Code::Float, 32},
                                            {"float64", Code::Float, 64}}};

/// Sorted, and guarded by the GIL. A call finds the caches cold, so a hash table's nodes are
/// slower.
std::vector<uintptr_t> padded_arrays;

const Element& element(int type) { return elements.at(type - FENCIL_BOOL); }

/// 0 if fencil has no such type.
int find_type(Code code, int64_t bits) {
  for (int type = FENCIL_BOOL; type <= FENCIL_FLOAT64; ++type)
    if (element(type).code == code && element(type).bits == bits) return type;
  return 0;
}

[[noreturn]] void refuse_elements(const std::string& name, const std::string& what) {
  fail(FENCIL_ERROR, "`" + name + "` has elements of " + what,
       "an element is a bool, an integer, a float32 or a float64");
}

int type_of_buffer(const Py_buffer& buffer, const std::string& name) {
  const std::string_view format = buffer.format ? buffer.format : "B";
  const size_t letter = format.find_first_of("@=<>!") == 0 ? 1 : 0;
  const auto is = [&](std::string_view letters) {
    return format.size() == letter + 1 && letters.find(format[letter]) != letters.npos;
  };
  const Code code = is("fd")       ? Code::Float
                    : is("bhilqn") ? Code::Int
                    : is("BHILQN") ? Code::UInt
                    : is("?")      ? Code::Bool
                                   : Code::Complex;
  const int type = find_type(code, buffer.itemsize * 8);
  if (!type) refuse_elements(name, "the format '" + std::string(format) + "'");
  const char* foreign = std::endian::native == std::endian::little ? ">!" : "<";
  if (buffer.itemsize > 1 && format.find_first_of(foreign) == 0)
    fail(FENCIL_ERROR, "`" + name + "` does not have this machine's byte order",
         "convert it with `.astype(\"" + std::string(dtype_name(type)) + "\")`");
  return type;
}

/// An array as its exporter describes it. A blocked array has one axis more than its field.
struct Exported {
  Borrowed borrowed;
  int rank = 0;
  std::array<int64_t, FENCIL_MAX_RANK + 1> shape{};
  std::array<int64_t, FENCIL_MAX_RANK + 1> strides{};

  /// `steps` count `unit` bytes each. Without them the array is dense.
  template <typename Integer>
  void set_axes(int count, const Integer* extents, const Integer* steps, int64_t unit) {
    rank = count;
    if (rank > std::ssize(shape)) return;
    auto dense = static_cast<int64_t>(dtype_bytes(borrowed.array.type));
    for (int d = rank - 1; d >= 0; --d) {
      shape[d] = extents[d];
      strides[d] = steps ? steps[d] * unit : dense;
      dense *= shape[d];
    }
  }
};

struct Buffer : Py_buffer {
  Buffer() : Py_buffer{} {}
  Buffer(const Buffer&) = delete;
  ~Buffer() { PyBuffer_Release(this); }
};

/// False, with a Python error set, if the exporter refuses.
bool from_buffer(nb::handle value, const std::string& name, Exported& exported) {
  auto buffer = std::make_shared<Buffer>();
  if (PyObject_GetBuffer(value.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0) return false;
  fencil_array& array = exported.borrowed.array;
  array.data = buffer->buf;
  array.type = type_of_buffer(*buffer, name);
  array.flags = buffer->readonly ? FENCIL_READ_ONLY : 0;
  exported.set_axes(buffer->ndim, buffer->shape, buffer->strides, 1);
  // A class with `__buffer__` passes on the memory of some other object.
  if (buffer->obj != value.ptr()) exported.borrowed.doubted = nb::borrow(value);
  exported.borrowed.loan = std::move(buffer);
  return true;
}

void require_host_memory(int device, const std::string& name) {
  namespace on = nb::device;
  if (device != on::cpu::value && device != on::cuda_host::value && device != on::rocm_host::value)
    fail(FENCIL_ERROR,
         "`" + name + "` is on a GPU or another device (DLPack type " + std::to_string(device) +
             "), and fencil runs on the CPU",
         "copy it to the host's memory");
}

template <typename Tensor>
bool from_tensor(nb::handle value, const std::string& name, Exported& exported) {
  auto tensor = std::make_shared<Tensor>();
  if (!nb::try_cast(value, *tensor, /*convert=*/false)) return false;
  require_host_memory(tensor->device_type(), name);
  const nb::dlpack::dtype dtype = tensor->dtype();
  fencil_array& array = exported.borrowed.array;
  array.data = const_cast<void*>(tensor->data());
  array.type = dtype.lanes == 1 ? find_type(Code{dtype.code}, dtype.bits) : 0;
  if (!array.type)
    refuse_elements(name, std::to_string(dtype.bits) + " bits with the DLPack code " +
                              std::to_string(dtype.code));
  array.flags = Tensor::ReadOnly ? FENCIL_READ_ONLY : 0;
  exported.set_axes(static_cast<int>(tensor->ndim()), tensor->shape_ptr(), tensor->stride_ptr(),
                    dtype.bits / 8);
  exported.borrowed.loan = std::move(tensor);
  return true;
}

void export_array(nb::handle value, const std::string& name, Exported& exported) {
  std::string refusal;
  if (PyObject_CheckBuffer(value.ptr())) {
    if (from_buffer(value, name, exported)) return;
    const nb::python_error error;
    refusal = std::string(": ") + nb::str(error.value()).c_str();
  }
  if (nb::hasattr(value, "__dlpack__")) {
    // Asked first, since exporting from a device may wait for its streams.
    if (nb::hasattr(value, "__dlpack_device__"))
      require_host_memory(nb::cast<int>(nb::int_(value.attr("__dlpack_device__")()[0])), name);
    const Capsule capsule = request_capsule(value);
    exported.borrowed.is_copy = capsule.is_copy;
    exported.borrowed.doubted = nb::borrow(value);
    if (!capsule.tensor.is_valid())
      refusal = ": " + capsule.refusal;
    else if (from_tensor<nb::ndarray<>>(capsule.tensor, name, exported) ||
             from_tensor<nb::ndarray<nb::ro>>(capsule.tensor, name, exported))
      return;
  } else if (refusal.empty()) {
    fail(FENCIL_BAD_USAGE,
         "`" + name + "` is of type " + nb::inst_name(value).c_str() + ", which is not an array",
         "pass a NumPy array, or anything else with the buffer protocol or DLPack");
  }
  fail(FENCIL_ERROR, "`" + name + "` does not give access to its memory" + refusal);
}

/// An exporter need not admit that it copies, but two copies that are alive have two addresses.
bool exports_elsewhere(const Borrowed& borrowed, const std::string& name) {
  const fencil_array& array = borrowed.array;
  if (std::count(array.shape, array.shape + array.rank, 0) > 0) return false;
  Exported again;
  try {
    export_array(borrowed.doubted, name, again);
  } catch (const Failure&) {
    // The exporter lends its memory to one borrower at a time.
    return false;
  }
  return again.borrowed.array.data != array.data;
}

int location_axis(std::string_view axes, const Mesh& mesh, const std::string& name) {
  // A table or a list of elements has no named axes, and starts with its location.
  if (axes.empty()) return 0;
  for (int d = 0; !axes.empty(); ++d) {
    const std::string axis(axes.substr(0, axes.find(',')));
    int64_t count = 0;
    if (mesh.get() && fencil_mesh_count(mesh.get(), axis.c_str(), &count) == FENCIL_OK) return d;
    axes.remove_prefix(std::min(axes.size(), axis.size() + 1));
  }
  fail(FENCIL_ERROR, "`" + name + "` is on no location of a mesh, so it cannot be blocked");
}

void fold_blocks(Exported& exported, int64_t count, int axis, const std::string& name) {
  fencil_array& array = exported.borrowed.array;
  if (axis >= array.rank)
    fail(FENCIL_ERROR, "`" + name + "` has too few axes to be blocked",
         "the blocks are counted by one more axis, the last");
  array.block = exported.shape[axis];
  array.block_stride = exported.strides[array.rank];
  const int64_t blocks = exported.shape[array.rank];
  if (count < 0 || array.block == 0 || (count > 0 && (count - 1) / array.block >= blocks))
    fail(FENCIL_ERROR, "`" + name + "` has " + std::to_string(blocks) + " blocks of " +
                           std::to_string(array.block) + ", which cannot hold " +
                           std::to_string(count) + " elements");
  array.shape[axis] = count;
}

void place(fencil_array& array, const View& view, const std::string& name) {
  const auto copy = [&](const std::vector<int64_t>& list, int64_t* to, const char* what) {
    if (!list.empty() && std::ssize(list) != array.rank)
      fail(FENCIL_BAD_USAGE, "`" + name + "` has " + std::to_string(array.rank) +
                                 " axes, but its " + what + " has " + std::to_string(list.size()));
    std::ranges::copy(list, to);
  };
  copy(view.origin, array.origin, "origin");
  copy(view.halo_before, array.halo_before, "halo");
  copy(view.halo_after, array.halo_after, "halo");
  if (!view.halo_before.empty()) array.flags |= FENCIL_DECOMPOSED;
}

}  // namespace

const char* dtype_name(int type) { return element(type).name; }
size_t dtype_bytes(int type) { return element(type).bits / 8; }

Borrowed borrow(nb::handle value, const std::string& name, std::string_view axes,
                const Mesh& mesh) {
  const View* view = nullptr;
  if (!PyObject_CheckBuffer(value.ptr()) && nb::isinstance<View>(value))
    view = nb::cast<const View*>(value);
  Exported exported;
  const nb::handle exporter = view ? nb::handle(view->array) : value;
  export_array(exporter, name, exported);
  exported.borrowed.masked = masked_array_of(exporter);
  if (exported.borrowed.masked.is_valid()) require_unmasked(exported.borrowed.masked, name);

  fencil_array& array = exported.borrowed.array;
  const bool blocked = view && view->blocked;
  array.rank = exported.rank - blocked;
  if (array.rank > FENCIL_MAX_RANK)
    fail(FENCIL_ERROR, "`" + name + "` has " + std::to_string(array.rank) +
                           " axes, and a field has at most " + std::to_string(FENCIL_MAX_RANK));
  array.flags |= FENCIL_STRIDED;
  if (std::ranges::binary_search(padded_arrays, reinterpret_cast<uintptr_t>(exporter.ptr())))
    array.flags |= FENCIL_PADDED;
  std::copy_n(exported.shape.begin(), array.rank, array.shape);
  std::copy_n(exported.strides.begin(), array.rank, array.strides);
  if (blocked) fold_blocks(exported, *view->blocked, location_axis(axes, mesh, name), name);
  if (view) place(array, *view, name);
  return std::move(exported.borrowed);
}

void set_padded(uintptr_t id, bool is_padded) {
  const auto [first, last] = std::ranges::equal_range(padded_arrays, id);
  const auto place = padded_arrays.erase(first, last);
  if (is_padded) padded_arrays.insert(place, id);
}

void require_in_place(const Borrowed& borrowed, const std::string& name, const char* harm) {
  if (borrowed.is_copy || (borrowed.doubted.is_valid() && exports_elsewhere(borrowed, name)))
    fail(FENCIL_ERROR, "`" + name + "` hands over a copy of its memory, so " + harm,
         "pass an array that can be used in place, such as a NumPy array");
}

nb::object to_numpy(const fencil_array& array, nb::handle owner) {
  const Element& type = element(array.type);
  const std::vector<size_t> shape(array.shape, array.shape + array.rank);
  std::vector<int64_t> strides(array.strides, array.strides + array.rank);
  for (int64_t& stride : strides) stride /= type.bits / 8;
  return nb::ndarray<nb::numpy, nb::ro>(array.data, shape.size(), shape.data(), owner,
                                        array.flags & FENCIL_STRIDED ? strides.data() : nullptr,
                                        {static_cast<uint8_t>(type.code), type.bits, 1})
      .cast();
}

}  // namespace fencil::python
