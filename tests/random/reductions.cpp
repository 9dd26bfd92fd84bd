// The reductions along axes and into bins in a random program.
#include "tests/random/expressions.hpp"

namespace fencil::test {

std::string ExpressionWriter::field_at(const Place& at) {
  return static_cast<char>(at.location[0] | ' ') + string(at.levels ? "0" : "2");
}

std::string ExpressionWriter::bounded(const string& type, const Place& at) {
  return fill("($ + $($))", {value(type, at), type, field_at(at)});
}

std::string ExpressionWriter::bin(const Place& at) {
  return fill("int64($) % 13 - 1", {value("int32", {at.location, at.levels, at.reach, 1})});
}

std::string ExpressionWriter::reduced(const string& type, const Place& at) {
  const string reduction = word({"sum", "sum", "min_over", "max_over"});
  // The result has no vertical unless its place has one.
  Place inner{at.location, at.levels || chance(50), at.reach, at.depth - 1};
  const string levels = inner.levels && (!at.levels || chance(30)) ? ", K" : "";
  string along;
  string read;
  switch (below(inner.levels ? 6 : 4)) {
    case 0:
      if (kind_.on_mesh) inner.location = word({"Cell", "Edge", "Vertex"});
      along = inner.location + levels;
      break;
    case 1: along = (kind_.on_mesh ? at.location : word({"I", "J"})) + levels; break;
    case 2: {
      if (kind_.on_mesh) inner.location = word({"Cell", "Edge", "Vertex"});
      const string axis = kind_.on_mesh ? at.location : word({"I", "J"});
      along = fill("$$, $ = $", {kind_.on_mesh ? inner.location : axis, levels, axis, bin(inner)});
      break;
    }
    case 3:
      along = fill("$$, Band = $", {at.location, levels, bin(inner)});
      read = fill("[Band = $]", {chance(70) ? bin(at) : word({"2", "n"})});
      break;
    case 4: along = at.levels ? "K, K = " + bin(inner) : "K"; break;
    default: along = "K";
  }
  // A plain field is read in place.
  const string terms = chance(20) ? field_at(inner) : bounded(type, inner);
  return fill("$($($, $)$)", {type, reduction, terms, along, read});
}

}  // namespace fencil::test
