#include "schedule/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace cyoffload::schedule {
namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

// No GPU returns much sooner.
constexpr double kShortestForGpu = 1e-4;

// Another place must be this much faster than our CPU code, or noise would decide.
constexpr double kMargin = 0.95;

// What fitting a launch to a GPU takes, and the share of the CPU's time that may go on it in vain.
constexpr double kFittingSeconds = 1e-3;
constexpr double kFittingShare = 0.02;

// A launch is timed on this part of its iterations.
constexpr int64_t kFirstPartDivisor = 32;

// How often a launch on the CPU looks whether a GPU has become ready.
constexpr double kPartSeconds = 0.025;

// After this many launches that it would have sped up by so much, a starting GPU is waited for.
// Where it saves less, memory sets the pace, and the lead over stock is smaller than it seems.
constexpr int kLaunchesBeforeWaiting = 2;
constexpr double kSavingForWaiting = 0.5;

// A GPU that lost when it was last measured may only have been busy.
constexpr double kCreditForHope = 0.05;

double saving_by(const Estimate& gpu, double cpu) {
  const double hope = gpu.samples > 0 ? kCreditForHope * (cpu - gpu.hoped) : 0;
  return std::max({kMargin * cpu - gpu.expected, hope, 0.0});
}

}  // namespace

Plan::Plan(const Estimator& estimator, Gpus& gpus, bool may_try_stock)
    : estimator_(estimator),
      gpus_(&gpus),
      may_try_stock_(may_try_stock),
      cpu_(estimator.on_cpu()) {}

Step Plan::next() {
  Prospects prospects = consult_gpus();
  if (const double seconds = prospects.now ? 0 : patience(prospects.saving); seconds > 0) {
    gpus_->wait(seconds);
    estimator_.experience().book(&Ledger::lead, -seconds);
    prospects = consult_gpus();
  }
  saving_ = prospects.saving;
  if (prospects.now) return *prospects.now;

  const int64_t end = end_of_part(prospects);
  if (done_ == 0 && end == estimator_.demand().trips) {
    if (const auto stock = as_stock()) return *stock;
  }
  return {Step::Where::Cpu, -1, end, cpu_};
}

void Plan::ran_on_cpu(int64_t end, double seconds) {
  cpu_.expected = seconds * estimator_.demand().trips / std::max<int64_t>(end - done_, 1);
  cpu_seconds_ += seconds;
  done_ = end;
}

void Plan::finish() {
  estimator_.learn(cpu_, done_, cpu_seconds_);
  if (!gpus_in_play_) return;
  Experience& experience = estimator_.experience();
  experience.book(&Ledger::debt, -kFittingShare * cpu_.expected);
  if (saving_ <= 0) return;
  experience.book(&Ledger::missed, saving_ * (1 - share_left()));
  experience.book(&Ledger::lead, lead_over_stock() * (1 - share_left()));
  experience.book(&Ledger::launches, 1);
}

Plan::Prospects Plan::consult_gpus() {
  const Demand& demand = estimator_.demand();
  const bool unknown = demand.depends_on_data && cpu_.samples == 0 && done_ == 0;
  if (only_streams(demand) || (cpu_.expected < kShortestForGpu && !unknown)) return {};
  const auto listed = gpus_->listed();
  gpus_in_play_ = !listed || !listed->empty();
  if (!listed) return before_listing();

  const Prospects prospects = compare(*gpus_, *listed);
  if (prospects.to_start && !gpus_->working()) {
    gpus_->prepare(*prospects.to_start);
    estimator_.experience().book(&Ledger::missed, -kForever);
  }
  return prospects;
}

Plan::Prospects Plan::before_listing() {
  const Estimate gpu = estimator_.on_device(0, kFastCard, best_fit(estimator_.demand()), cpu_);
  const double saving = saving_by(gpu, cpu_.expected);
  if (repays(saving, kListingSeconds) && !gpus_->working()) {
    gpus_->list([plan = *this](Gpus& gpus) { return plan.compare(gpus, *gpus.listed()).to_start; });
  }
  return {.saving = saving};
}

Plan::Prospects Plan::compare(Gpus& gpus, std::span<const Gpu> listed) const {
  const Demand& demand = estimator_.demand();
  std::vector<std::pair<Step, Standing>> options;
  for (int index = 0; index < std::ssize(listed); ++index) {
    const Gpu& gpu = listed[index];
    if (const auto found = standing(gpus, index, gpu)) {
      const Estimate estimate = estimator_.on_device(gpu.place, gpu.card, found->fit, cpu_);
      options.push_back({{Step::Where::Gpu, index, demand.trips, estimate}, *found});
    }
  }

  Prospects prospects;
  double best = kMargin * cpu_.expected;
  for (const auto& [step, standing] : options) {
    if (!standing.ready || step.estimate.expected >= best) continue;
    prospects.now = step;
    best = step.estimate.expected;
  }
  if (prospects.now && done_ == 0 && cpu_.worth_a_try(best)) return {};

  for (const auto& [step, standing] : options) {
    if (standing.ready) {
      if (done_ == 0 && step.estimate.worth_a_try(best)) prospects.now = step;
      continue;
    }
    const double saving = saving_by(step.estimate, prospects.now ? best : cpu_.expected);
    if (saving <= prospects.saving) continue;
    const double cost = start_cost(demand.threads, standing.started, 1);
    prospects.saving = saving;
    prospects.to_start = repays(saving, cost) ? std::optional(step.gpu) : std::nullopt;
  }
  return prospects;
}

// Nothing if the GPU cannot take the launch, or if that is not worth finding out.
std::optional<Standing> Plan::standing(Gpus& gpus, int index, const Gpu& gpu) const {
  if (!gpus.fitted(index)) {
    const Fit fit = best_fit(estimator_.demand());
    const double saving =
        cpu_.expected - estimator_.on_device(gpu.place, gpu.card, fit, cpu_).hoped;
    Experience& experience = estimator_.experience();
    if (saving <= 0 || experience.ledger().debt > kFittingShare * cpu_.expected)
      return std::nullopt;
    experience.book(&Ledger::debt, kFittingSeconds);
  }
  return gpus.standing(index);
}

// In sight are the savings missed so far, those on the rest of this launch, and one more launch.
bool Plan::repays(double saving, double cost) const {
  // An unmeasured launch that can be timed on its first part should be.
  if (saving <= 0 || (done_ == 0 && cpu_.samples == 0 && can_split())) return false;
  return estimator_.experience().ledger().missed + 2 * saving >= cost;
}

// How long to wait for a GPU that is starting.
double Plan::patience(double saving) const {
  if (done_ > 0 || saving <= kSavingForWaiting * cpu_.expected || !gpus_->working()) return 0;
  // It could not move once it had begun.
  if (!can_split() && saving > 3 * (kStartSeconds + kBuildSeconds)) return saving / 2;
  // A few calls should be enough to reach full speed, but not at the price of falling behind stock.
  const Ledger ledger = estimator_.experience().ledger();
  if (ledger.launches < kLaunchesBeforeWaiting) return 0;
  return std::min(ledger.lead + lead_over_stock(), 2 * (kStartSeconds + kBuildSeconds));
}

double Plan::lead_over_stock() const {
  // Stock Cython may use threads where we would not let it.
  const double gain = estimator_.demand().vector_gain;
  return cpu_.expected * (gain - 1);
}

std::optional<Step> Plan::as_stock() const {
  const Demand& demand = estimator_.demand();
  if (demand.order_matters || cpu_.samples < 2) return std::nullopt;
  const Estimate stock = estimator_.as_stock(cpu_);
  const bool faster = stock.samples > 0 && stock.expected < kMargin * cpu_.expected;
  const bool chosen = faster ? !cpu_.worth_a_try(stock.expected)
                             : may_try_stock_ && stock.worth_a_try(cpu_.expected);
  if (!chosen) return std::nullopt;
  return Step{Step::Where::Stock, -1, demand.trips, stock};
}

// A launch is cut only while there is something to find out, as each cut makes threads wait.
int64_t Plan::end_of_part(const Prospects& prospects) const {
  const Demand& demand = estimator_.demand();
  const int64_t left = demand.trips - done_;
  if (!gpus_in_play_ || !can_split()) return demand.trips;

  const double in_one_part = demand.trips * kPartSeconds / cpu_.expected;
  const bool long_launch = in_one_part < demand.trips;
  const bool awaiting = prospects.saving > 0 && gpus_->working();
  double size = kForever;
  if (done_ == 0 && cpu_.samples == 0) {
    if (demand.depends_on_data || prospects.saving > kListingSeconds / 4) {
      size = demand.trips / kFirstPartDivisor;
      if (long_launch) size = std::min(size, in_one_part);
    }
  } else if (awaiting) {
    size = in_one_part;
  } else if (demand.uneven && (long_launch || cpu_.samples == 0)) {
    size = std::max(3.0 * done_, 1.0 * demand.trips / kFirstPartDivisor);
  }
  size = std::max(1.0, std::floor(size / smallest_part())) * smallest_part();
  return size + smallest_part() > left ? demand.trips : done_ + static_cast<int64_t>(size);
}

// Enough for each thread to fill its vectors.
int64_t Plan::smallest_part() const { return 32 * estimator_.demand().threads; }

bool Plan::can_split() const {
  return !estimator_.demand().order_matters && estimator_.demand().trips >= 8 * smallest_part();
}

double Plan::share_left() const { return 1 - 1.0 * done_ / estimator_.demand().trips; }

}  // namespace cyoffload::schedule
