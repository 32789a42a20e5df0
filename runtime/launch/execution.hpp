// Takes a launch with independent iterations from the first to the last, in parts.
#pragma once

#include <string>
#include <vector>

#include "cpu/pool.hpp"
#include "launch/analysed.hpp"
#include "launch/fleet.hpp"
#include "schedule/estimate.hpp"

namespace cyoffload::launch {

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// The most iterations that one kernel may run.
int64_t longest_piece(const schedule::Demand& demand, const Member& member,
                      const DeviceLaunch& launch);

// For those iterations, the way that `estimate` is of. An empty one leaves that to the work.
CpuJob job_for(const Analysed& analysed, const cyoffload_call& call, int64_t begin, int64_t end,
               const schedule::Estimate& estimate);

class Execution {
 public:
  Execution(cpu::Pool& pool, Analysed& analysed, const cyoffload_call& call);

  // Runs the iterations from the next one to `end - 1`. Returns the seconds that they took.
  double run_on_cpu(int64_t end, const schedule::Estimate& estimate);

  // Runs all that are left, and teaches the estimator what that took. The CPU runs those that the
  // device hands back.
  void run_on_device(Member& member, const schedule::Estimator& estimator,
                     const schedule::Estimate& estimate);

  bool finished() const { return error_ != 0 || done_ == analysed_.facts().trips; }
  int64_t done() const { return done_; }  // All iterations before this one are complete.
  int32_t error() const { return error_; }
  std::span<const ir::Value> variables() const { return variables_; }

  const Member* device() const { return device_; }  // Null unless one completed some iterations.
  const Traffic& traffic() const { return traffic_; }
  const std::string& handed_back() const { return handed_back_; }  // Why, or empty.

 private:
  void run_cpu_code(int64_t end, const schedule::Estimate& estimate = {});
  Stop run_kernels(Member& member, DeviceLaunch& launch);

  cpu::Pool& pool_;
  Analysed& analysed_;
  const cyoffload_call& call_;
  std::vector<ir::Value> variables_;
  int64_t done_ = 0;
  int32_t error_ = 0;
  const Member* device_ = nullptr;
  Traffic traffic_;
  std::string handed_back_;
};

}  // namespace cyoffload::launch
