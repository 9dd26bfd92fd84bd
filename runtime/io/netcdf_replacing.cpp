#include "runtime/io/netcdf_replacing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/support/error.hpp"
#include "runtime/io/field_netcdf.hpp"
#include "runtime/io/names.hpp"
#include "runtime/io/netcdf_handle.hpp"

namespace fencil {
namespace {

/// Whether what is stored in it reads back as it is, fill values aside.
bool stores_plainly(const NetcdfVariable& variable) {
  constexpr std::array kChanging = {"scale_factor", "add_offset", "valid_min", "valid_max",
                                    "valid_range"};
  return variable.dtype && std::ranges::none_of(kChanging, [&](const char* name) {
           return variable.attributes.contains(name);
         });
}

void mark_missing(Array& values, const NetcdfVariable& variable) {
  if (!variable.attributes.contains("_FillValue") && !variable.attributes.contains("missing_value"))
    return;
  const std::vector<double> fills = variable.fill_values();
  dispatch(values.dtype, [&]<typename T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      if (fills.empty()) return;
      std::replace_if(
          values.data<T>(), values.data<T>() + values.size(), [](T x) { return std::isnan(x); },
          static_cast<T>(fills[0]));
    }
  });
}

}  // namespace

OldNetcdf::OldNetcdf(const std::filesystem::path& path) {
  try {
    file_ = std::make_shared<const NetcdfReader>(path);
  } catch (const Error&) {
    file_.reset();
  }
}

bool OldNetcdf::is_own() const { return file_->attributes().contains(kFormatAttribute); }

std::optional<std::vector<int>> OldNetcdf::place_of(const NewVariable& field) const {
  const NetcdfVariable* variable = file_->find(field.name);
  if (!variable || !stores_plainly(*variable)) return std::nullopt;
  const LazyArray old = open_netcdf_variable(file_, field.name);
  std::optional<std::vector<int>> order = field.match(old);
  if (!order || old.dtype != field.array.dtype) return std::nullopt;
  for (size_t d = 0; d < order->size(); ++d) {
    if (old.shape[(*order)[d]] != field.array.shape[d] ||
        old.first_index((*order)[d]) != field.array.first_index(d))
      return std::nullopt;
  }
  return order;
}

std::vector<std::string> OldNetcdf::lost_to(const std::vector<NewVariable>& fields) const {
  const std::set<std::string> auxiliary = auxiliary_names(*file_);
  // The last output of a run is there to be replaced, whatever its name.
  const bool is_one_field = is_own() && file_->variables().size() <= auxiliary.size() + 1;
  std::vector<std::string> lost;
  for (const NetcdfVariable& old : file_->variables()) {
    const auto field = std::ranges::find(fields, old.name, &NewVariable::name);
    if (is_own() && old.dtype && auxiliary.contains(old.name)) continue;
    if (field == fields.end() && (!is_one_field || !old.dtype)) {
      lost.push_back(old.name);
      continue;
    }
    const LazyArray& array = (field == fields.end() ? fields[0] : *field).array;
    const bool has_more = !is_own() && old.shape.size() > array.shape.size();
    for (size_t d = 0; d < old.shape.size(); ++d) {
      const std::string& name = old.dimensions[d];
      if (old.shape[d] > 1 && std::ranges::count(array.dimensions, name) == 0 &&
          (is_time_name(name) || (has_more && d < old.shape.size() - array.shape.size())))
        lost.push_back(fmt::format("the dimension {} of {}", name, old.name));
    }
  }
  return lost;
}

bool OldNetcdf::is_updated_by(const std::vector<NewVariable>& fields) const {
  if (!file_) return false;
  std::vector<std::string> lost = lost_to(fields);
  if (is_own() && lost.empty() && !file_->has_groups()) return false;
  if (std::ranges::all_of(fields, [&](const auto& field) { return place_of(field).has_value(); }))
    return true;
  refuse_if_any(std::move(lost),
                "write to another file, or to a variable that has the field's type and shape and "
                "is not packed");
  return false;
}

void OldNetcdf::update(const std::filesystem::path& draft,
                       const std::vector<NewVariable>& fields) const {
  NetcdfHandle copy(draft, NetcdfHandle::CopyOf{file_->name()});
  for (const NewVariable& field : fields) {
    const NetcdfVariable& variable = file_->get(field.name);
    const std::vector<int> places = place_of(field).value_or(std::vector<int>());
    std::vector<int> order = row_major(places.size());
    std::ranges::sort(order, {}, [&](int d) { return places[d]; });
    const LazyArray array = transposed(field.array, order);
    for_each_part(Part::whole(array.shape), row_major(order.size()),
                  array.part_bytes / size_of(array.dtype), [&](const Part& part) {
                    Part stored = Part::whole(variable.shape);
                    for (size_t d = 0; d < order.size(); ++d) {
                      stored.start[places[order[d]]] = part.start[d];
                      stored.shape[places[order[d]]] = part.shape[d];
                    }
                    Array values = array.read(part);
                    mark_missing(values, variable);
                    const Slab slab(stored);
                    copy.call(field.name, nc_put_vara,
                              static_cast<int>(&variable - file_->variables().data()),
                              slab.start.data(), slab.count.data(), values.bytes.data());
                  });
  }
  copy.close();
}

void OldNetcdf::check_replaced_by_grid(const std::filesystem::path& draft) const {
  if (!file_ || file_->attributes().text("source") == "fencil") return;
  const NetcdfReader grid(draft);
  std::vector<std::string> lost;
  for (const NetcdfVariable& old : file_->variables()) {
    if (!grid.find(old.name)) lost.push_back(old.name);
  }
  refuse_if_any(std::move(lost), "write to another file");
}

void OldNetcdf::refuse_if_any(std::vector<std::string> lost, const std::string& remedy) const {
  if (file_->has_groups()) lost.emplace_back("its groups");
  if (!lost.empty())
    fail("writing {} would lose {}\nnote: {}", file_->name(), list_of_names(lost), remedy);
}

}  // namespace fencil
