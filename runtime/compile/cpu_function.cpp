#include "compile/cpu_function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/liveness.hpp"
#include "emit/printer.hpp"
#include "ir/walk.hpp"

namespace cyoffload::compile {

using namespace ir;

namespace {

char member_for(Type type) { return type.is_float() ? 'f' : 'i'; }

std::string read_variables(const Region& region, emit::Printer& printer) {
  std::set<VarId> used = read_in(region.body);
  used.merge(assigned_in(region.body));
  for_each_stmt(region.body, [&](const Stmt& stmt) {
    if (!stmt.touches_memory()) return;
    for (const Expr& stride : region.arrays[stmt.place.array].strides) {
      if (stride->op == Op::Variable) used.insert(stride->id);
    }
  });
  const Region::Slots slots = region.slots();
  std::string text;
  for (const VarId id : used) {
    const Variable& var = region.variables[id];
    if (!var.in) continue;
    text += fmt::format("  {0} {1} = ({0})task->arguments[{2}].{3};\n", printer.type(var.type),
                        printer.variable(id), slots.of_variable[id], member_for(var.type));
  }
  return text;
}

std::string read_arrays(const Region& region, const emit::Printer& printer,
                        std::vector<cyoffload_local>& locals) {
  std::set<VarId> rooms = read_in(region.body);
  const Region::Slots slots = region.slots();
  std::string text;
  int local_count = 0;
  for (const ArrayId id : emit::arrays_in(region.body)) {
    const Array& array = region.arrays[id];
    if (!array.on_host() && array.itemsize > 0) continue;
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Allocate && stmt.place.array == id) {
        const int32_t size = array.stands_for >= 0 ? ~array.stands_for : stmt.id;
        locals.push_back({local_count, size, std::max(stmt.number, 1)});
        if (rooms.erase(stmt.var))
          text += fmt::format("  {} = task->local_trips[{}];\n", printer.variable(stmt.var),
                              local_count);
      }
    });
    text += fmt::format("  char* const {} = (char*)task->{}[{}].p;\n", printer.array(id),
                        array.on_host() ? "arguments" : "locals",
                        array.on_host() ? slots.of_array[id] : local_count++);
  }
  return text;
}

std::string write_state(const Region& region, const emit::Printer& printer) {
  std::string text;
  for (size_t index = 0; index < region.state.size(); ++index) {
    const VarId id = region.state[index].var;
    const Type type = region.variables[id].type;
    text += fmt::format("  task->state[{}].{} = ({}){};\n", index, member_for(type),
                        type.is_float() ? "double" : "int64_t", printer.variable(id));
  }
  return text;
}

}  // namespace

Expr task_field(const std::string& name) { return intrinsic("task->" + name, kI64); }

Region bind_to_task(Region region) {
  Stmt loop = std::move(region.loop());
  loop.operands = {task_field("begin"), task_field("end"), integer(1)};
  const int stop = region.add_label();
  replace_stmts(loop.body, [&](Stmt stmt) -> Block {
    if (stmt.kind != Kind::Fail && stmt.kind != Kind::Leave) return {std::move(stmt)};
    // No launch that could reach `leave` runs this code.
    const Expr code = integer(stmt.kind == Kind::Fail ? stmt.number : INT32_MAX, kI32);
    return {effect(intrinsic("CYOFFLOAD_FAIL", kI32, {code, region.read(loop.var)})),
            exit_to(stop)};
  });
  region.body.clear();
  for (const State& state : region.state) region.body.push_back(set(state.var, state.identity));
  region.body.push_back(labelled(stop, {std::move(loop)}));
  return region;
}

CpuFunction print_function(Region region, const emit::Dialect& dialect) {
  analysis::drop_dead_code(region);
  emit::Printer printer(region, dialect);
  CpuFunction function;
  function.body = "{\n" + read_variables(region, printer);
  function.body += printer.declarations(region.body);
  function.body += read_arrays(region, printer, function.locals);
  function.body += printer.statements(region.body);
  function.body += write_state(region, printer) + "}\n";
  function.definitions = printer.definitions();
  return function;
}

}  // namespace cyoffload::compile
