#include "array/ready/region.hpp"

#include <atomic>
#include <cmath>

#include "analysis/work.hpp"
#include "array/ready/walk.hpp"
#include "ir/evaluate.hpp"
#include "ir/text.hpp"
#include "launch/launch.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::array::ready {
namespace {

// Over a plain loop on one thread.
constexpr int kRowGain = 4, kBlasGain = 32;

// Times the gain: with fewer items, a second thread or an analysis costs more than it saves.
constexpr double kFewItems = 8192;

Fold fold_of(Operation operation) {
  return operation == Operation::Min   ? Fold::Min
         : operation == Operation::Max ? Fold::Max
                                       : Fold::Sum;
}

ir::Region matmul(Element element) {
  Nest nest(2);
  const ir::Expr inner = nest.extra_extent();
  const ir::ArrayId out = nest.array(0, element);
  const ir::ArrayId a = nest.array(1, element, {nest.extent(0), inner});
  const ir::ArrayId b = nest.array(2, element, {inner, nest.extent(1)});
  const Number total = nest.keep(convert({ir::integer(0)}, element));
  nest.repeat(inner, [&](const ir::Expr& k) {
    const Number left = nest.load(a, {nest.counters()[0], k});
    nest.assign(total, plus(total, times(left, nest.load(b, {k, nest.counters()[1]}))));
  });
  nest.store(out, total);
  ir::Region region = nest.finish();
  region.fastmath = true;  // A BLAS fuses multiplications with additions too.
  return region;
}

ir::Region axpy(int rank, Element element) {
  Nest nest(rank);
  const ir::ArrayId y = nest.array(0, element);
  const Number x = nest.load(nest.array(1, element));
  nest.store(y, plus(nest.load(y), times(nest.scalar(2, element), x)));
  return nest.finish();
}

ir::Region build(const Job& job) {
  const Element element = job.element;
  if (job.operation == Operation::Matmul) return matmul(element);
  if (job.operation == Operation::Axpy) return axpy(job.rank, element);
  const std::vector<Input> inputs(operand_count(job.operation), {element});
  const Element result = result_of(job.operation, element);
  return reduction(job.rank, fold_of(job.operation), inputs,
                   [&](Nest&, std::span<const Number> items) {
                     const Number x = convert(items[0], result);
                     return items.size() == 1 ? x : times(x, convert(items[1], result));
                   });
}

// Slot 0 points to the job. As an integer it would be a fact of each launch.
std::string text_with_job(const ir::Region& prepared) {
  std::string text = ir::to_text(prepared);
  return text.insert(text.find("(var "), "(var job f64 in) ");
}

// On the stack, since a signal's handler may jump out of a launch.
using Arguments = std::array<ir::Value, 4 * kMostRank>;

Arguments pack(const Slots& slots, const Job& job) {
  Operand operands[3];
  for (int k = 0; k < 3; ++k) operands[k] = {job.data[k], job.strides[k].data(), job.value};
  Arguments arguments{};
  slots.pack_into(std::span(arguments).subspan(1), job.extents, operands, fold_of(job.operation));
  return arguments;
}

double cycles_per_item(const ir::Region& prepared, const Slots& slots, Job job) {
  job.extents.fill(1024);
  const auto values = ir::initial_values(prepared, &pack(slots, job)[1]);
  return ir::evaluate(analysis::estimate_work(prepared).cycles, values).f / job.items();
}

struct Launched {
  const Job& job;
  size_t output_slot;
};

void run_task(cyoffload_task* task) {
  const auto& [whole, output_slot] = *static_cast<const Launched*>(task->arguments[0].p);
  Job job = whole;
  // An output whose items coincide is scratch, of which each thread has a copy.
  job.data[0] = static_cast<char*>(task->arguments[output_slot].p);
  narrow(job, 0, task->begin, task->end);
  if (job.rank > 1) narrow(job, 1, task->inner_begin, task->inner_end);
  const ir::Value result = run_here(job);
  if (!reduces(job.operation)) return;
  task->state[0] = result;
  if (fold_of(job.operation) != Fold::Sum && part_type(job.element).is_float())
    task->state[1].i = std::isnan(result.f);
}

cyoffload_variant variant_for(const Job& job, const ir::Region& prepared) {
  const bool blas = job.operation == Operation::Matmul && part_type(job.element).is_float();
  const bool divisible =
      job.rank > 1 && job.operation != Operation::Matmul && !reduces(job.operation);
  return {.run = run_task,
          .assumes = "()",
          .calls = "",
          .shared_loop = divisible ? prepared.loop().body.back().id : -1,
          .widened_loop = -1,
          .granule = blas ? 0 : 16,
          .gain = blas ? kBlasGain : kRowGain};
}

}  // namespace

Element result_of(Operation operation, Element element) {
  const ir::Type type = part_type(element);
  if (fold_of(operation) != Fold::Sum) return element;
  return type.is_float() ? Element::F64 : type.is_signed() ? Element::I64 : Element::U64;
}

Region::Region(launch::Runtime& runtime, const Job& model)
    : Region(runtime, model, transform::prepare(build(model))) {}

Region::Region(launch::Runtime& runtime, const Job& model, const ir::Region& prepared)
    : runtime_(runtime),
      product_(model.product),
      slots_(prepared),
      ir_(text_with_job(prepared)),
      cycles_per_item_(cycles_per_item(prepared, slots_, model)),
      variant_(variant_for(model, ir::parse(ir_))),
      region_{.size = sizeof region_,
              .file = kFileName,
              .function = name_of(model.operation),
              .fallback = CYOFFLOAD_SERIAL,
              .variant_count = 1,
              .variants = &variant_,
              .ir = ir_.c_str()} {}

void Region::load() {
  runtime_.load(region_).raise_tiny_cycles(kFewItems * variant_.gain * cycles_per_item_);
}

ir::Value Region::run(const Job& job, const Caller& caller) {
  const bool tiny = job.items() * cycles_per_item_ < std::atomic_ref(region_.tiny_cycles).load();
  return tiny && !*runtime_.watch.flag() ? run_here(job) : launch(job, caller);
}

ir::Value Region::launch(const Job& job, const Caller& caller) {
  Arguments slots = pack(slots_, job);
  Launched launched{job, 1 + slots_.size() - operand_count(job.operation)};
  slots[0].p = &launched;
  cyoffload_call call = caller.call();
  call.arguments = slots.data();
  const int32_t outcome = launch::launch(runtime_, region_, call);
  Job rest = job;
  if (reduces(job.operation)) rest.value = slots_.result(std::span(slots).subspan(1)).real;
  if (outcome == CYOFFLOAD_DONE) return rest.value;
  narrow(rest, 0, call.resume, job.extents[0]);
  const ir::Value result = run_here(rest);
  if (call.ticket) launch::finish(runtime_, call);
  return result;
}

}  // namespace cyoffload::array::ready
