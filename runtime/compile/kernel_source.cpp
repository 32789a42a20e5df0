#include "compile/kernel_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emit/printer.hpp"
#include "ir/walk.hpp"
#include "transform/group_reduce.hpp"

namespace cyoffload::compile {

using namespace ir;
using transform::DeviceRegion;

namespace {

class Signature {
 public:
  Signature(const Region& region, emit::Printer& printer, const emit::Dialect& dialect)
      : region_(region), printer_(printer), dialect_(dialect), read_(read_in(region.body)) {
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      if (stmt.touches_memory()) {
        touched_.insert(stmt.place.array);
        for (const Expr& stride : region.arrays[stmt.place.array].strides) read_.insert(stride->id);
      }
      if (stmt.writes_memory()) written_.insert(stmt.place.array);
      if (stmt.kind == Kind::Effect && !stmt.operands[0]->operands.empty()) {
        touched_.insert(stmt.operands[0]->operands[0]->id);
        written_.insert(stmt.operands[0]->operands[0]->id);
      }
    });
    // NVIDIA's compiler may merge a load from a restricted, read-only buffer with one from a
    // written buffer, and then read both through a cache that misses the kernel's own writes.
    restricted_ = !any_stmt(region.body, [&](const Stmt& stmt) {
      return stmt.reads_memory() && written_.contains(stmt.place.array) &&
             region.arrays[stmt.place.array].on_host();
    });
  }

  void add_scalar(VarId id, Parameter parameter) {
    if (id < 0 || !read_.contains(id) || !region_.variables[id].in) return;
    const Type type = region_.variables[id].type;
    const std::string name = printer_.variable(id);
    const std::string slot = type == kI64 ? name : name + "_slot";
    add(parameter, printer_.type(kI64) + " " + slot);
    if (type == kI64) return;
    unpacking +=
        fmt::format("  {} {} = {};\n", printer_.type(type), name,
                    printer_.expression(transform::from_slot(type, intrinsic(slot, kI64))));
  }

  void add_buffer(ArrayId id, Parameter parameter) {
    if (!touched_.contains(id)) return;
    add(parameter,
        fmt::format("{}{}char* {}{}", dialect_.global_space, written_.contains(id) ? "" : "const ",
                    restricted_ ? "__restrict " : "", printer_.array(id)));
  }

  std::vector<Parameter> parameters;
  std::vector<std::string> declarations;
  std::string unpacking;

 private:
  void add(Parameter parameter, std::string declaration) {
    parameters.push_back(parameter);
    declarations.push_back(std::move(declaration));
  }

  const Region& region_;
  emit::Printer& printer_;
  const emit::Dialect& dialect_;
  std::set<int> read_, touched_, written_;
  bool restricted_;
};

void add_parameters(Signature& signature, const DeviceRegion& device) {
  using enum Parameter::Kind;
  signature.add_scalar(device.begin, {Begin});
  signature.add_scalar(device.end, {End});
  for (VarId id = 0; id < static_cast<VarId>(device.facts.region->variables.size()); ++id)
    signature.add_scalar(id, {Variable, id});
  for (const auto& [id, value] : device.passed_facts)
    signature.add_scalar(id, {.kind = Fact, .value = value});
  for (ArrayId id = 0; id < static_cast<ArrayId>(device.buffers.size()); ++id) {
    if (!device.transfers.arrays[id].used) continue;
    const DeviceRegion::Buffer& buffer = device.buffers[id];
    signature.add_buffer(id, {Data, id});
    signature.add_buffer(buffer.marks, {Marks, id});
    signature.add_scalar(buffer.origin, {Origin, id});
    signature.add_scalar(buffer.bytes, {Bytes, id});
    for (int axis = 0; axis < static_cast<int>(buffer.strides.size()); ++axis)
      signature.add_scalar(buffer.strides[axis], {Stride, id, axis});
  }
  signature.add_buffer(device.status, {Status});
  signature.add_buffer(device.state, {State});
  signature.add_buffer(device.scratch, {Scratch});
}

// NVRTC has no system headers.
constexpr const char* kCudaTypes =
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;\n"
    "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;\n"
    "typedef unsigned long long u64;\n";

std::string opencl_pragmas(const Target& target, bool contract) {
  std::string text = contract ? "" : "#pragma OPENCL FP_CONTRACT OFF\n";
  if (target.doubles) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  if (target.wide_atomics) text += "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
  return text;
}

}  // namespace

void write_source(Kernel& kernel, const DeviceRegion& device, const Target& target) {
  const emit::Dialect& dialect = emit::dialect_of(target.language);
  emit::Printer printer(device.region, dialect);
  Signature signature(device.region, printer, dialect);
  add_parameters(signature, device);
  const std::string body =
      printer.declarations(device.region.body) + printer.statements(device.region.body);
  const bool is_cuda = target.language == emit::Language::Cuda;
  const auto& grid = device.grid;
  const std::string head =
      is_cuda ? fmt::format("extern \"C\" __global__ void __launch_bounds__({})",
                            device.threads_per_group())
              : fmt::format("__kernel __attribute__((reqd_work_group_size({}, {}, {}))) void",
                            grid[0].group_size, grid[1].group_size, grid[2].group_size);
  kernel.source =
      fmt::format("// {}\n{}{}\n{} {}(\n    {}) {{\n{}{}}}\n", kernel.mapping.name(),
                  is_cuda ? kCudaTypes : opencl_pragmas(target, kernel.contract),
                  fmt::join(printer.definitions(), ""), head, kKernelName,
                  fmt::join(signature.declarations, ",\n    "), signature.unpacking, body);
  kernel.parameters = std::move(signature.parameters);
}

}  // namespace cyoffload::compile
