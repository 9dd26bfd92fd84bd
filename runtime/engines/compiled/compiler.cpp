#include "runtime/engines/compiled/compiler.hpp"

#include <algorithm>

#include "frontend/support/deep_stack.hpp"
#include "frontend/support/hash.hpp"
#include "jit/code/fingerprint.hpp"
#include "jit/code/host_target.hpp"
#include "jit/plan/row_ends.hpp"
#include "jit/plan/row_pairs.hpp"
#include "runtime/data/memory.hpp"
#include "runtime/engines/compiled/cache_use.hpp"
#include "runtime/engines/compiled/carried_folds.hpp"
#include "runtime/engines/compiled/in_place.hpp"
#include "runtime/engines/compiled/storing_costs.hpp"

namespace fencil {
namespace {

Layout layout_of(Environment& environment, FieldId id) {
  const Field& field = environment.field(id);
  const std::vector<int> order = field.order();
  Layout layout{std::vector<AxisId>(order.size())};
  std::ranges::transform(order, layout.order.begin(),
                         [&](int d) { return environment.module().fields[id].axes[d]; });
  layout.contiguous =
      !order.empty() && field.dimensions[order.back()].stride == size_of(field.dtype);
  layout.has_slack = field.owner != nullptr;
  layout.is_whole = field.owner || !field.distributed;
  for (const Dimension& dimension : field.dimensions) {
    const AxisId axis = environment.module().fields[id].axes[layout.strides.size()];
    if (environment.module().axes[axis].is_periodic) layout.periods[axis] = dimension.period();
    layout.strides.push_back(dimension.stride);
  }
  const Module& m = environment.module();
  const FieldDecl& declared = m.fields[id];
  const bool is_color = declared.role == FieldRole::Color;
  for (const Dimension& dimension : environment.field(is_color ? declared.of : id).dimensions) {
    if (dimension.block == 0) continue;
    layout.blocks = {dimension.block};
    layout.block_gap = dimension.block_stride / dimension.stride - dimension.block;
    if (!is_color) continue;
    const Spacing spacing =
        environment.topology().lattice()->spacing(*location_named(dimension.axis));
    layout.blocks = {dimension.block, spacing.position(0, declared.color, 0), spacing.row};
  }
  if (layout.contiguous && field.dimensions[order.back()].is_padded)
    layout.padded_end = field.dimensions[order.back()].hi;
  if (m.fields[m.origin_of(id)].is_resized) {
    layout.strides.clear();
    layout.padded_end.reset();
  } else if (is_color) {
    layout.part_of = declared.of;
    layout.offset = field.data - environment.field(declared.of).data;
  }
  return layout;
}

/// For each parameter and temporary, a digest of the orders in which the ranks store its axes.
std::vector<uint64_t> orders_on_ranks(Environment& environment, const Program& program) {
  const std::vector<FieldId> parameters = parameter_fields(program.parameters);
  std::set<FieldId> fields(parameters.begin(), parameters.end());
  for_each_statement(program.body, [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::Assign) return;
    for (const FieldId target : targets_of(statement)) fields.insert(target);
  });
  std::string own;
  for (const FieldId id : fields) {
    for (const AxisId axis : layout_of(environment, id).order) own += static_cast<char>(axis);
  }
  Communicator* ranks = environment.topology().ranks();
  std::vector<uint64_t> digests(program.module->fields.size());
  for (const std::string& orders : ranks ? ranks->all_gather(own) : std::vector{own}) {
    auto axis = orders.begin();
    for (const FieldId id : fields) {
      for (size_t d = 0; d < program.module->fields[id].axes.size(); ++d)
        digests[id] = mix(digests[id], 1 + *axis++);
    }
  }
  return digests;
}

/// Numbers the distinct combinations of axes, bounds and layout. These numbers decide which
/// statements are fused, so they must be the same on all ranks.
ShapeOf shape_numbers(Environment& environment, std::vector<uint64_t> orders) {
  return [&environment, orders = std::move(orders), known = std::map<std::vector<int64_t>, int>()](
             FieldId id, AxisSet ranged) mutable {
    std::vector<int64_t> key = {
        static_cast<int64_t>(orders.at(environment.module().origin_of(id)))};
    for (const AxisId axis : AxisSet::of(environment.module().fields[id].axes)) {
      const Range bounds = ranged.has(axis) ? Range{} : environment.bounds(id, axis);
      key.insert(key.end(), {axis, bounds.lb, bounds.ub});
    }
    if (environment.module().fields[id].is_resized) key.insert(key.end(), {kNone, kNone, id});
    // All outputs of one loop must have the same slice.
    if (const std::shared_ptr<SliceAndGhosts>& distributed = environment.field(id).distributed) {
      key.push_back(kNone);
      for (const Box& box : distributed->partition().slices.boxes) {
        for (int d = 0; d < box.rank; ++d)
          key.insert(key.end(),
                     {environment.module().fields[id].axes[d], box.start[d], box.stop[d]});
      }
      for (const BoxPartition::Cut& cut : distributed->partition().slices.cuts) {
        key.push_back(environment.module().fields[id].axes[cut.dimension]);
        key.insert(key.end(), cut.at.begin(), cut.at.end());
      }
    }
    return known.try_emplace(std::move(key), static_cast<int>(known.size())).first->second;
  };
}

/// Collective. Whether the kernels that are made for one field are right for the other's memory.
bool may_swap(Environment& environment, FieldId a, FieldId b) {
  const Module& m = environment.module();
  const Field& x = environment.field(a);
  const Field& y = environment.field(b);
  bool are_alike = !environment.has_aliases() && !m.fields[a].is_resized &&
                   !m.fields[b].is_resized && x.dtype == y.dtype && !x.dimensions.empty() &&
                   x.dimensions == y.dimensions && !x.has_blocks() && !x.owner == !y.owner &&
                   !x.distributed == !y.distributed;
  // A spare, for which a field is compared with itself, would not keep the values of a host's halo.
  are_alike = are_alike && (a != b || !environment.topology().is_decomposed());
  if (are_alike && x.distributed) {
    are_alike = x.distributed->partition() == y.distributed->partition() &&
                x.distributed->array == y.distributed->array;
  }
  Communicator* ranks = environment.topology().ranks();
  return ranks ? !ranks->any("layouts of fields", !are_alike) : are_alike;
}

/// The axes whose step may be more than `limit`.
AxisSet strided_axes(const Statement& statement, const Segment& segment, int64_t limit) {
  AxisSet axes;
  for (const Segment& other : statement.segments) {
    // A default segment fills the gaps of the other segments, so their steps count too.
    if (&other != &segment && !segment.is_default) continue;
    for (const AxisRange& range : other.set) {
      // A default's step is a common multiple of the other steps, and may exceed any limit.
      if (!range.step->is_literal() || range.step->attr > (segment.is_default ? 1 : limit))
        axes |= AxisSet::of(range.axis);
    }
  }
  return axes;
}

/// Whether the segment covers all of this rank's own elements, and these lie in a few runs. That is
/// usual, since hosts store the elements that they own before the halo.
bool covers_few_runs(Environment& environment, const Statement& statement, const Segment& segment) {
  constexpr size_t kFewRuns = 8;
  const Module& m = environment.module();
  const AxisId location =
      m.location(AxisSet::of(m.fields[segment.outputs[0].target].axes) | segment.ranged());
  const Runs* runs =
      location == kNone ? nullptr : environment.topology().own_positions(m.axes[location].name);
  const auto is_whole = [&](const Segment& other) {
    const AxisRange* range = other.range(location);
    return !range || (range->lb->is(0) && range->ub->op == Op::Hi && range->ub->ref == location &&
                      range->step->is(1));
  };
  return runs && runs->size() <= kFewRuns && std::ranges::all_of(statement.segments, is_whole);
}

std::vector<const Statement*> statements_of(const Program& program) {
  std::vector<const Statement*> all;
  for_each_statement(program.body, [&](const Statement& statement) { all.push_back(&statement); });
  return all;
}

AxisSet folded_loops(const Module& m, const Statement& fold, const Kernel& root) {
  AxisSet axes =
      AxisSet::of(root.loops) - (AxisSet::of(m.fields[fold.target].axes) - AxisSet::of(fold.bins));
  // The indices of the bins are stored after the terms.
  for (size_t n = root.stores.size() / (1 + fold.bins.size()); n < root.stores.size(); ++n)
    axes = axes - root.stores[n].value->axes;
  return axes;
}

size_t size_of(const Kernel& kernel) {
  std::vector<Expr> values(kernel.stores.size());
  std::ranges::transform(kernel.stores, values.begin(), &Kernel::Store::value);
  return 20 + topological_order(values).size();
}

std::vector<KernelRef> kernels_of(std::span<CompiledNest* const> nests) {
  std::vector<KernelRef> all;
  for (const CompiledNest* compiled : nests) {
    for (size_t k = 0; k < compiled->nest.kernels.size(); ++k) all.push_back({&compiled->nest, k});
  }
  return all;
}

std::vector<std::string> generate_objects(const Module& m, std::span<const KernelRef> kernels,
                                          const Target& target, Scheduler& scheduler) {
  // An object has a fixed cost, so there is one for each worker: the next largest kernel goes to
  // the smallest.
  std::multimap<size_t, KernelRef, std::greater<>> by_size;
  for (const KernelRef& ref : kernels) by_size.emplace(size_of(ref.nest->kernels[ref.kernel]), ref);
  std::vector<std::vector<KernelRef>> shares(std::min<size_t>(scheduler.workers(), by_size.size()));
  std::vector<size_t> loads(shares.size());
  for (const auto& [size, ref] : by_size) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += size;
    shares[lightest - loads.begin()].push_back(ref);
  }
  // The calling thread takes the first share, and starts before the others.
  if (!loads.empty()) std::swap(shares[0], shares[std::ranges::max_element(loads) - loads.begin()]);
  std::vector<std::string> objects(shares.size());
  scheduler.run({{1, {0}, {std::ssize(shares)}}, {1}}, [&](const Box& tile, int /*worker*/) {
    const int64_t n = tile.start[0];
    with_deep_stack(m.depth(),
                    [&] { objects[n] = generate_code(m, shares[n], target, CodeForm::Object); });
  });
  return objects;
}

std::string fingerprint_of(const Module& m, std::span<CompiledNest* const> compiled_nests,
                           const Target& target) {
  std::vector<const Nest*> nests(compiled_nests.size());
  std::ranges::transform(compiled_nests, nests.begin(),
                         [](const CompiledNest* compiled) { return &compiled->nest; });
  std::string text;
  with_deep_stack(m.depth(), [&] { text = fingerprint(m, nests, target); });
  return text;
}

/// The entries of the mesh's lookup table that a program's connectivities need; nothing without a
/// lattice.
std::optional<LookupTable> lookup_for(Environment& environment) {
  const Lattice* lattice = environment.topology().lattice();
  if (!lattice) return std::nullopt;
  LookupTable lookup{lattice->lookup.name, lattice->lookup.colors};
  for (ConnectivityId id = 0; id < std::ssize(environment.module().connectivities); ++id) {
    if (const auto& found = environment.table(id).lookup)
      lookup.connectivities[environment.module().connectivities[id].name] = *found;
  }
  return lookup;
}

}  // namespace

Compilation::Compilation(const Program& core, Environment& environment,
                         const CompileOptions& options)
    : target_(host_target(options.max_vector_bits)),
      least_narrow_points_(options.least_narrow_points) {
  target_.symbols = options.symbols;
  const std::optional<LookupTable> lookup = lookup_for(environment);
  const ShapeOf shape_of = shape_numbers(environment, orders_on_ranks(environment, core));
  // A host's arrays keep their slot order, so that their bits do not depend on their numbering.
  const bool in_place = lookup && environment.topology().lattice()->is_hosts();
  const bool keeps_slots = options.strict || in_place || environment.topology().is_decomposed();
  std::vector<Field> arguments;
  for (const FieldId id : parameter_fields(core.parameters))
    arguments.push_back(environment.field(id));
  const auto colorizes = [&](const Segment& segment) {
    return !in_place ||
           gains_in_place(*core.module, segment, *environment.topology().lattice(), arguments);
  };
  const auto observe = [&](std::string_view pass, const Program& program) {
    if (pass != "core") laps.mark(pass);
    if (options.observe) options.observe(pass, program);
  };
  with_deep_stack(core.module->depth(), [&] {
    lowered_ = lower(
        core, {lookup ? &*lookup : nullptr, !keeps_slots, !options.strict && target_.traits.has_fma,
               shape_of, observe, !environment.has_aliases(), colorizes,
               [&](FieldId a, FieldId b) { return may_swap(environment, a, b); },
               [&](Program program) {
                 return store_values(std::move(program), environment, options.tuning);
               }});
    // Lowering has looked at the layouts of temporaries that now need no memory.
    environment.free_temporaries();
    plan_all(environment, options, shape_of);
  });
  laps.mark("plan");
}

void Compilation::plan_all(Environment& environment, const CompileOptions& options,
                           const ShapeOf& shape_of) {
  Module& m = *program().module;
  // A nest that is planned later must see the same layouts, even if a temporary has been resized.
  const auto layouts = std::make_shared<std::map<FieldId, Layout>>();
  const auto known_layout = [&environment, layouts](FieldId id) {
    if (!layouts->contains(id)) layouts->emplace(id, layout_of(environment, id));
    return layouts->at(id);
  };
  // Gathering gains on one or two levels, as long as they fill at most half a vector of float64.
  const int64_t narrow_limit =
      options.narrow_limit.value_or(std::min(2, target_.traits.lanes(8) / 2));
  PlanOptions planning{.layout_of = known_layout,
                       .recompute_limit = options.tuning.recompute_limit,
                       .has_few_registers = target_.traits.vector_registers <= 16,
                       .vector_bytes = target_.traits.vector_bytes,
                       .kernel_limit = options.tuning.kernel_limit,
                       .narrow_limit = narrow_limit};
  const CacheSizes cache = CacheSizes::of(options.tuning.cache_bytes);
  prefetches_ = options.tuning.prefetch && !stays_in(cache.tile, environment, program());
  MemoryHints hints{.prefetch = prefetches_,
                    .from_memory = !stays_in(cache.shared, environment, program()),
                    .line_bytes = target_.traits.line_bytes,
                    .vector_bytes = target_.traits.vector_bytes,
                    .has_aliases = environment.has_aliases()};
  for (AxisId axis = 0; axis < std::ssize(m.axes); ++axis) {
    if (m.axes[axis].kind == AxisKind::Location && environment.numbering(axis))
      planning.numbered |= AxisSet::of(axis);
  }
  const std::vector<const Statement*> statements = statements_of(program());
  size_t position = 0;
  const auto add = [&](CompiledNest& compiled, const Statement& statement, size_t n,
                       const Statement* carried, const char* suffix) {
    const Segment& segment = statement.segments[n];
    planning.lattice = segment.colorized == kNone ? LatticeAxes() : axes();
    planning.in_runs = covers_few_runs(environment, statement, segment);
    planning.strided = strided_axes(statement, segment, 1);
    planning.far_strided = strided_axes(statement, segment, kShortStep);
    hints.streams = [&](FieldId id) {
      if (m.fields[id].role == FieldRole::Color) id = m.fields[id].of;
      return target_.traits.has_streaming_stores && options.tuning.streaming_stores &&
             planning.strided.empty() &&
             worth_streaming(environment, id, statements, position, cache.shared,
                             !hints.from_memory);
    };
    compiled.statement = &statement;
    compiled.segment = &segment;
    compiled.options = planning;
    compiled.carried = carried;
    plan_nest(compiled, hints);
    compiled.nest.name = fmt::format("{}.{}{}", program().name, segments_.size() - 1, suffix);
    compiled.number = static_cast<int>(nests_.size());
    nests_.push_back(&compiled);
  };

  const std::vector<const Statement*> colorized =
      statements_of(lowered_.lattice ? *lowered_.lattice : program());
  for (size_t s = 0; s < statements.size(); position = ++s) {
    for (size_t n = 0; n < statements[s]->segments.size(); ++n) {
      CompiledSegment& compiled = segments_[&statements[s]->segments[n]];
      const bool on_lattice = colorized[s]->segments[n].colorized != kNone;
      // The next in the text may lie in another block.
      const bool carries = s + 1 < statements.size() && statements[s + 1] == statements[s] + 1 &&
                           can_carry(environment, *statements[s], *statements[s + 1], shape_of) &&
                           (!on_lattice || colorized[s + 1]->segments[0].colorized != kNone);
      planning.listed = {};
      if (on_lattice) {
        add(compiled.lattice.emplace(), *colorized[s], n, carries ? colorized[s + 1] : nullptr,
            ".lattice");
        planning.listed = AxisSet::of(colorized[s]->segments[n].colorized);
      }
      add(compiled.tables, *statements[s], n, carries ? statements[s + 1] : nullptr,
          on_lattice ? ".seams" : "");
    }
  }
}

void Compilation::plan_nest(CompiledNest& compiled, const MemoryHints& hints) const {
  Module& m = *program().module;
  const auto with_fold = [&](const Segment& segment, const Statement& fold, size_t terms) {
    PlanOptions options = compiled.options;
    options.terms = terms;
    options.sums =
        m.fields[fold.target].axes.empty() && fold.op == Op::Add && is_float(fold.value->dtype);
    Nest nest = plan(m, segment, options);
    nest.folded = folded_loops(m, fold, nest.root());
    return nest;
  };
  const Segment& own = *compiled.segment;
  compiled.nest = compiled.statement->kind == Statement::Kind::Fold
                      ? with_fold(own, *compiled.statement, own.outputs.size())
                      : plan(m, own, compiled.options);
  // Terms are added up along the last loop. They get no stages, so that all nests of a segment have
  // the same kernels.
  if (compiled.carried && compiled.nest.root().ends_in_vectors()) {
    const Segment& fold = compiled.carried->segments[0];
    Nest both = with_fold(with_terms(m, own, fold), *compiled.carried, fold.outputs.size());
    if (both.kernels.size() == compiled.nest.kernels.size() && both.root().ends_in_vectors())
      compiled.nest = std::move(both);
  }
  add_memory_hints(m, *compiled.segment, compiled.nest, hints);
  if (own.colorized == kNone && hints.prefetch) pair_rows(m, compiled.nest);
  find_row_ends(m, *compiled.segment, compiled.nest);
}

const CompiledSegment& Compilation::code_for(const Segment& segment, const Extents& extents) const {
  const CompiledSegment& usual = code_of(segment);
  const Nest& nest = usual.tables.nest;
  double points = 1;
  for (const auto& entry : extents) points *= static_cast<double>(entry.second);
  if (points < static_cast<double>(least_narrow_points_) || !nest.root().ends_in_vectors() ||
      !nest.uncut.empty())
    return usual;
  const AxisSet narrow =
      narrow_axes(*program().module, nest.root().loops, extents, usual.tables.options.narrow_limit);
  if (narrow.empty()) return usual;
  const std::pair key(&segment, narrow.bits());
  if (const auto found = narrow_segments_.find(key); found != narrow_segments_.end())
    return found->second;

  CompiledSegment made = usual;
  if (made.lattice) replan(*made.lattice, narrow);
  replan(made.tables, narrow);
  const auto new_nests = [](CompiledSegment& code) {
    std::vector<CompiledNest*> nests;
    if (code.lattice && code.lattice->original) nests.push_back(&*code.lattice);
    if (code.tables.original) nests.push_back(&code.tables);
    return nests;
  };
  Laps unused;
  if (cache_ && !new_nests(made).empty())
    narrow_code_.push_back(load_nests(new_nests(made), nullptr, unused).first);
  CompiledSegment& kept = narrow_segments_[key] = std::move(made);
  for (CompiledNest* compiled : new_nests(kept)) {
    compiled->number = static_cast<int>(nests_.size());
    nests_.push_back(compiled);
  }
  return kept;
}

void Compilation::replan(CompiledNest& compiled, AxisSet narrow) const {
  CompiledNest other{.statement = compiled.statement,
                     .segment = compiled.segment,
                     .options = compiled.options,
                     .carried = compiled.carried,
                     .original = &nests_[compiled.number]->nest};
  other.options.narrow = narrow;
  // Lanes that lie apart cannot be streamed, and each needs a prefetch of its own.
  with_deep_stack(program().module->depth(), [&] {
    plan_nest(other, {.prefetch = false,
                      .prefetches_lanes = prefetches_,
                      .line_bytes = target_.traits.line_bytes,
                      .streams = [](FieldId) { return false; }});
  });
  other.nest.name = compiled.nest.name + ".narrow";
  if (other.nest.root().vector_axis != compiled.nest.root().vector_axis)
    compiled = std::move(other);
}

std::string Compilation::fingerprint() const {
  return fingerprint_of(*program().module, nests_, target_);
}

void Compilation::load(std::shared_ptr<CodeCache> cache, Scheduler& scheduler,
                       Communicator* ranks) {
  cache_ = std::move(cache);
  scheduler_ = &scheduler;
  std::tie(code_, receipt_) = load_nests(nests_, ranks, laps);
}

std::pair<std::shared_ptr<LoadedCode>, CodeReceipt> Compilation::load_nests(
    std::span<CompiledNest* const> nests, Communicator* ranks, Laps& times) const {
  const Module& m = *program().module;
  std::shared_ptr<LoadedCode> loaded;
  const auto link = [&](std::shared_ptr<LoadedCode> code) {
    loaded = std::move(code);
    for (CompiledNest* compiled : nests) {
      compiled->functions.clear();
      for (size_t k = 0; k < compiled->nest.kernels.size(); ++k)
        compiled->functions.push_back(loaded->find(KernelRef{&compiled->nest, k}.symbol()));
    }
  };
  CodeReceipt receipt = cache_->load(
      {.fingerprint = fingerprint_of(m, nests, target_),
       .symbols = target_.symbols,
       .generate = [&] { return generate_objects(m, kernels_of(nests), target_, *scheduler_); },
       .link = link},
      ranks, times);
  return {std::move(loaded), std::move(receipt)};
}

std::string Compilation::plan_text() const {
  std::string text;
  with_deep_stack(program().module->depth(), [&] {
    for (const CompiledNest* compiled : nests_) text += print(*program().module, compiled->nest);
  });
  return text;
}

std::string Compilation::code_text(CodeForm form) const {
  std::string text;
  with_deep_stack(program().module->depth(), [&] {
    text = generate_code(*program().module, kernels_of(nests_), target_, form);
  });
  return text;
}

}  // namespace fencil
