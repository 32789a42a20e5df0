// A machine with a simulated clock and simulated GPUs, on which the real policy runs.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "schedule/plan.hpp"

namespace cyoffload::schedule::simulation {

// A loop, and what it really takes. The policy sees only `demand` and `fit`.
struct Workload {
  Demand demand;
  Fit fit;
  double cpu_seconds = 0, stock_seconds = 0;
  // The share of the work in that share of the iterations, from the first on.
  std::function<double(double)> work_before = [](double share) { return share; };
};

struct SimulatedGpu {
  std::string name;
  Card card;
  std::function<double(const Workload&)> seconds;  // What a launch really takes.
  bool refuses = false;
  bool started = false, built = false, fitted = false, warm = false;
};

struct Outcome {
  std::string where;  // Where it ended.
  double seconds = 0;
  int parts = 0;
};

class Machine : public Gpus {
 public:
  static constexpr double kListing = 0.002, kFitting = 0.001, kWarmUp = 0.1;

  explicit Machine(std::vector<SimulatedGpu> given) : gpus(std::move(given)) {
    for (const SimulatedGpu& gpu : gpus) {
      list_.push_back({std::hash<std::string>()(gpu.name), gpu.card});
    }
    was_listed = gpus.empty();
  }

  Outcome launch(const Workload& workload) {
    latest = workload;
    const double start = now;
    const int64_t trips = workload.demand.trips;
    const Estimator estimator(experience, workload.demand);
    Plan plan(estimator, *this, true);
    Outcome outcome;
    for (int64_t done = 0; done < trips; ++outcome.parts) {
      const Step step = plan.next();
      const double share =
          workload.work_before(1.0 * step.end / trips) - workload.work_before(1.0 * done / trips);
      const double began = now;
      if (step.where == Step::Where::Cpu) {
        outcome.where = "cpu";
        pass(share * workload.cpu_seconds * slowdown(workload, step));
        plan.ran_on_cpu(step.end, now - began);
      } else if (step.where == Step::Where::Stock) {
        outcome.where = "stock";
        pass(workload.stock_seconds * slowdown(workload, step));
        estimator.learn(step.estimate, trips, now - began);
      } else {
        SimulatedGpu& gpu = gpus[step.gpu];
        const bool cold = !std::exchange(gpu.warm, true);
        outcome.where = gpu.built ? gpu.name : "a GPU that was not ready";
        pass(share * gpu.seconds(workload) + cold * kWarmUp);
        estimator.learn(step.estimate, trips - done, now - began, cold);
      }
      done = step.end;
    }
    plan.finish();
    outcome.seconds = now - start;
    return outcome;
  }

  std::vector<Outcome> launch_for(double seconds, const Workload& workload) {
    std::vector<Outcome> outcomes;
    for (const double end = now + seconds; now < end;) outcomes.push_back(launch(workload));
    return outcomes;
  }

  void pass(double seconds) {
    const double end = now + seconds;
    while (job_ && job_ends_ <= end) {
      now = job_ends_;
      in_background_ = true;
      std::exchange(job_, nullptr)();
      in_background_ = false;
    }
    now = end;
  }

  // The launches that follow are those of another region.
  void change_region() {
    experience = Experience(calibration, ++regions_);
    for (SimulatedGpu& gpu : gpus) gpu.built = gpu.fitted = false;
  }

  bool touched_a_driver() const { return job_starts_driver_; }

  std::optional<std::span<const Gpu>> listed() override {
    return was_listed ? std::optional<std::span<const Gpu>>(list_) : std::nullopt;
  }

  void list(Pick pick) override {
    in_background(kListing, [this, pick] {
      was_listed = true;
      if (const auto gpu = pick(*this)) prepare(*gpu);
    });
  }

  std::optional<Standing> standing(int index) override {
    SimulatedGpu& gpu = gpus[index];
    if (!std::exchange(gpu.fitted, true) && !in_background_) pass(kFitting);
    if (gpu.refuses) return std::nullopt;
    return Standing{latest.fit, gpu.started, gpu.built};
  }

  bool fitted(int gpu) override { return gpus[gpu].fitted; }

  void prepare(int index) override {
    job_starts_driver_ = true;
    SimulatedGpu& gpu = gpus[index];
    in_background(kBuildSeconds + !gpu.started * kStartSeconds,
                  [&gpu] { gpu.started = gpu.built = true; });
  }

  bool working() override { return job_ != nullptr; }

  void wait(double at_most_seconds) override {
    const double end = now + at_most_seconds;
    while (job_ && now < end) pass(std::min(job_ends_, end) - now + 1e-9);
  }

  double now = 0;
  std::vector<SimulatedGpu> gpus;
  Calibration calibration;
  Experience experience{calibration, 0};
  Workload latest;
  bool was_listed = false;

 private:
  static int slowdown(const Workload& workload, const Step& step) {
    return on_one_thread(step.estimate.place) ? workload.demand.threads : 1;
  }

  void in_background(double seconds, std::function<void()> when_done) {
    if (job_) return;
    job_ = std::move(when_done);
    job_ends_ = now + seconds;
  }

  std::vector<Gpu> list_;
  std::function<void()> job_;
  double job_ends_ = 0;
  uint64_t regions_ = 0;
  bool in_background_ = false, job_starts_driver_ = false;
};

}  // namespace cyoffload::schedule::simulation
