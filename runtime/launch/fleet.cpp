#include "launch/fleet.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cyoffload::launch {
namespace {

using device::Backend;
using namespace std::chrono_literals;

constexpr Backend kBackends[] = {Backend::Cuda, Backend::OpenCL};
constexpr auto kRest = 10s;

// Speed alone would let a many-core host beat a small GPU.
auto rank(const Member& member) {
  return std::pair(!member.info().is_cpu, member.gpu.card.float_cycles);
}

}  // namespace

Member::Member(device::Device& device, int64_t memory_cap, TrialSettings trials)
    : runner(device, memory_cap, std::move(trials)),
      gpu{schedule::device_place(device.info()), schedule::card_of(device.info())} {}

bool Member::has_slots_for(double bytes) const {
  constexpr double kAllSlots = memory::Workspace::kTeamLanes * memory::kSlotBytes;
  return std::min(bytes, kAllSlots) <= std::max<double>(slots_for, memory::kSlotBytes / 2);
}

void Member::rest_after(Stop stop) {
  if (stop == Stop::Lost) resting_until = Clock::time_point::max();
  if (stop == Stop::Failed || stop == Stop::NoMemory) resting_until = Clock::now() + kRest;
}

Fleet::Fleet(Lister list, std::function<bool()> might_have_gpu, int64_t memory_cap,
             TrialSettings trials)
    : list_(std::move(list)),
      might_have_gpu_(std::move(might_have_gpu)),
      memory_cap_(memory_cap),
      trials_(std::move(trials)) {}

std::deque<Member>& Fleet::members(Backend backend) {
  return members_[static_cast<int>(backend)].get([&](std::deque<Member>& members) {
    for (const auto& device : list_(backend).devices)
      members.emplace_back(*device, memory_cap_, trials_);
  });
}

Member* Fleet::find(const schedule::Pin& pin) {
  if (!pin.needs_driver()) return nullptr;
  const Backend backend = pin.kind == schedule::Pin::Kind::Cuda ? Backend::Cuda : Backend::OpenCL;
  if (Member* own = pin.index < 0 ? at_seat(backend) : nullptr) return own;
  std::deque<Member>& all = members(backend);
  const auto named = [&](const Member& member) { return member.info().name == to_text(pin); };
  const auto found =
      pin.index < 0 ? std::ranges::max_element(all, {}, rank) : std::ranges::find_if(all, named);
  if (found == all.end()) throw schedule::NoSuchDevice(why_missing(pin, backend));
  return &*found;
}

Member* Fleet::at_seat(Backend backend) {
  if (seat_ < 0 || members(backend).empty()) return nullptr;
  std::deque<Member>& all = members(backend);
  // Cards are listed before integrated GPUs, and those before CPUs.
  const auto kind = [](const Member& member) {
    return std::pair(member.info().is_cpu, member.info().shares_host_memory);
  };
  return &all[seat_ % std::ranges::count(all, kind(all.front()), kind)];
}

bool Fleet::left_to_others(const Member& member) {
  const Member* own = at_seat(member.info().kind == "cuda" ? Backend::Cuda : Backend::OpenCL);
  return own && own != &member;
}

std::string Fleet::why_missing(const schedule::Pin& pin, Backend backend) {
  std::string message = fmt::format("there is no device '{}'. The devices are: cpu", to_text(pin));
  for (const Backend each : kBackends) {
    for (const Member& member : members(each)) message += ", " + member.info().name;
  }
  message += ".";
  for (const device::Problem& problem : list_(backend).problems) {
    message += fmt::format("\n{}\n    {}", problem.cause, problem.cure);
  }
  return message;
}

const Fleet::Candidates& Fleet::list_candidates(Backend up_to) {
  return candidates_[static_cast<int>(up_to)].get([&](Candidates& candidates) {
    if (up_to != Backend::Cuda) candidates = list_candidates(Backend::Cuda);
    for (Member& member : members(up_to)) {
      if (member.info().is_cpu || member.info().driven_by_cuda) continue;
      candidates.members.push_back(&member);
      candidates.gpus.push_back(member.gpu);
    }
  });
}

const Fleet::Candidates* Fleet::candidates_if_known() {
  auto& [cuda, all] = candidates_;
  if (!any_gpu_.get([&](bool& any) { any = might_have_gpu_(); })) return &all.get([](auto&) {});
  if (all.if_made()) return all.if_made();
  return cuda.if_made() && !cuda.if_made()->gpus.empty() ? cuda.if_made() : nullptr;
}

}  // namespace cyoffload::launch
