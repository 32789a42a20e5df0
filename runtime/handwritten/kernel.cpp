#include "handwritten/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "array/placement.hpp"
#include "handwritten/binding.hpp"
#include "handwritten/shape.hpp"
#include "launch/execution.hpp"

namespace cyoffload::handwritten {
namespace {

using launch::Member;
using schedule::Pin;

Pin::Kind parse_language(std::string_view language) {
  try {
    if (const Pin pin = schedule::parse_pin(language); pin.needs_driver() && pin.index < 0)
      return pin.kind;
  } catch (const schedule::NoSuchDevice&) {
    // Its message lists devices, not languages.
  }
  throw std::invalid_argument(
      fmt::format("language must be 'opencl' or 'cuda', not '{}'", language));
}

// Some OpenCL compilers name a line without showing it, and the source is in no file.
std::string quote_lines(const std::string& log, const std::string& source) {
  std::string quoted;
  std::istringstream lines(source);
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (log.find(fmt::format("kernel.cl:{}:", number)) != std::string::npos &&
        log.find(line) == std::string::npos) {
      quoted += fmt::format("\n{:>5} | {}", number, line);
    }
  }
  return quoted;
}

}  // namespace

Kernel::Kernel(array::Recipes& recipes, std::string source, std::string name,
               std::string_view language, bool contract)
    : recipes_(recipes),
      runtime_(recipes.runtime()),
      source_{std::move(source), std::move(name), contract, true},
      kind_(parse_language(language)) {
  if (source_.text.find('\0') != std::string::npos)
    throw std::invalid_argument("a kernel's source cannot hold a null character");
  if (source_.entry.empty() ||
      std::ranges::any_of(source_.entry, [](unsigned char letter) { return letter < ' '; })) {
    throw std::invalid_argument("a kernel's name is one line of text");
  }
}

const device::Limits& Kernel::limits(const std::string& device) {
  return built_for(choose(device, {})).program->limits();
}

void Kernel::launch(const std::string& device, const std::vector<Argument>& arguments,
                    const array::Extents& global, const array::Extents& local) {
  const auto start = launch::Clock::now();
  Member& member = choose(device, arguments);
  Built& built = built_for(member);
  Operands operands(recipes_, member);
  Binding binding(source_, *built.program, arguments, kind_ == Pin::Kind::OpenCl, operands);
  const compile::Shape shape = shape_for(built, global, local);
  if (shape.group_count() == 0) return;
  const launch::Traffic traffic = operands.run(*built.program, shape, binding.passed());
  report(member, shape, traffic, start, device == "auto");
}

// The CPU runs OpenCL C if a driver lets it.
Member* Kernel::device_for(const Pin& pin) const {
  if (pin.kind == kind_) return runtime_.fleet.find(pin);
  if (pin.kind != Pin::Kind::Cpu || kind_ != Pin::Kind::OpenCl) return nullptr;
  for (Member& member : runtime_.fleet.members(device::Backend::OpenCL)) {
    if (member.info().is_cpu) return &member;
  }
  return nullptr;
}

Member& Kernel::choose(const std::string& device, std::span<const Argument> arguments) const {
  if (const Pin named = schedule::parse_pin(device); named != Pin{}) {
    if (Member* member = device_for(named)) return *member;
    throw schedule::NoSuchDevice(fmt::format("{} cannot run a kernel in the language '{}'",
                                             schedule::to_text(named), language()));
  }
  std::vector<const array::View*> views;
  for (const Argument& argument : arguments) {
    if (argument.view.storage) views.push_back(&argument.view);
  }
  const std::string kind = language();
  const auto suits = [&](const Member* member) { return member && member->info().kind == kind; };
  if (Member* member = array::place(runtime_, views); suits(member)) return *member;
  for (const array::View* view : views) {
    if (view->storage->shared() && suits(view->storage->device())) return *view->storage->device();
  }
  if (Member* member = device_for(runtime_.watch.pin_for({}))) return *member;
  for (const array::View* view : views) {
    if (Member* member = view->storage->device(); suits(member)) return *member;
  }
  return *runtime_.fleet.find({kind_});
}

Kernel::Built& Kernel::built_for(Member& member) {
  device::require_drivers();  // A child of `fork` may find the lock held.
  const std::lock_guard lock(mutex_);
  if (const auto found = built_.find(&member); found != built_.end()) return found->second;
  try {
    return built_.emplace(&member, Built{member.runner.device().build(source_)}).first->second;
  } catch (const device::Error& error) {
    if (error.fault != device::Fault::Build) throw;
    std::string log = error.what();
    log.erase(log.find_last_not_of('\n') + 1);
    throw device::Error(error.fault,
                        fmt::format("{} ({}): {}{}", member.info().name, member.info().description,
                                    log, quote_lines(log, source_.text)));
  }
}

compile::Shape Kernel::shape_for(Built& built, const array::Extents& global,
                                 const array::Extents& local) {
  const std::lock_guard lock(mutex_);
  if (global.empty() || global != built.global || local != built.local) {
    built.shape = shape_of(global, local, built.program->limits());
    built.global = global;
    built.local = local;
  }
  return built.shape;
}

void Kernel::report(Member& member, const compile::Shape& shape, const launch::Traffic& traffic,
                    launch::Clock::time_point start, bool follows_pin) const {
  schedule::Watch& watch = runtime_.watch;
  const Pin pin = follows_pin ? watch.pin_for({}) : Pin{};
  const bool missed =
      pin.kind == Pin::Kind::Cpu ? !member.info().is_cpu : pin.needs_driver() && pin.kind != kind_;
  if (!missed && !watch.recording()) return;
  if (watch.recording()) launch::DeviceAccess(member).wait();  // So that the time is the kernel's.
  const schedule::Record record{
      .file = "<Kernel>",
      .function = source_.entry,
      .device = member.info().name,
      .reason = missed ? fmt::format("the kernel's language is '{}'.", language()) : "",
      .iterations = shape.threads(),
      .seconds = launch::seconds_since(start),
      .bytes_to_device = traffic.to_device,
      .bytes_to_host = traffic.to_host};
  if (missed) watch.report_miss(record);
  if (watch.recording()) watch.record(record);
}

}  // namespace cyoffload::handwritten
