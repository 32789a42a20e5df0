// A region given as text, with arguments given by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/evaluate.hpp"
#include "ir/text.hpp"
#include "launch/on_device.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::testing {

class Loop {
 public:
  // The counter is `i`, and runs to `n`.
  Loop(const std::string& declarations, const std::string& body, int64_t trips)
      : region_(
            transform::prepare(ir::parse("(region 1 (var n i64 in) (var i i64) " + declarations +
                                         " (for i (i64 0) n (i64 1) " + body + "))"))),
        trips_(trips) {
    set("n", trips);
  }

  void set(const std::string& name, int64_t value) { named_[name] = {.i = value}; }
  void set(const std::string& name, double value) { named_[name] = {.f = value}; }
  template <class T>
  void set(const std::string& name, T* data) {
    named_[name] = {.p = data};
  }

  launch::DeviceLaunch& prepare(launch::DeviceRunner& runner) {
    auto facts = std::make_shared<analysis::Facts>(analysis::analyse(region_, arguments().data()));
    if (facts->finding.verdict != analysis::Verdict::Independent) {
      throw std::logic_error(facts->finding.reason);
    }
    launch_ = std::make_unique<launch::DeviceLaunch>(runner, std::move(facts));
    return *launch_;
  }

  launch::DeviceOutcome run() {
    const std::vector<ir::Value> slots = arguments();
    variables_ = ir::initial_values(region_, slots.data());
    return launch_->run(
        {slots.data(), variables_, begin, trips_, {&pool_, threads}, longest_piece});
  }

  ir::Value result(const std::string& name) const {
    const auto found = std::ranges::find(region_.variables, name, &ir::Variable::name);
    return variables_.at(found - region_.variables.begin());
  }

  int64_t begin = 0;
  int64_t longest_piece = std::numeric_limits<int64_t>::max();
  int threads = 0;

 private:
  std::vector<ir::Value> arguments() const {
    const ir::Region::Slots slots = region_.slots();
    std::vector<ir::Value> values(slots.count);
    const auto fill = [&](const auto& declared, const std::vector<int>& slot_of) {
      for (size_t id = 0; id < declared.size(); ++id) {
        if (slot_of[id] >= 0) values[slot_of[id]] = named_.at(declared[id].name);
      }
    };
    fill(region_.variables, slots.of_variable);
    fill(region_.arrays, slots.of_array);
    return values;
  }

  ir::Region region_;
  int64_t trips_;
  std::map<std::string, ir::Value> named_;
  std::vector<ir::Value> variables_;
  cpu::Pool pool_;
  std::unique_ptr<launch::DeviceLaunch> launch_;
};

}  // namespace cyoffload::testing
