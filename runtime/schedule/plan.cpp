#include "schedule/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace cyoffload::schedule {
namespace {

constexpr double kForever = std::numeric_limits<double>::infinity();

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
constexpr int kLaunchesBeforeWaiting = 1;
constexpr double kSavingForWaiting = 0.5;
constexpr double kShareOfLeadForWaiting = 0.3;  // The lead over stock is only the model's.

constexpr double kShortestWait = 0.005;  // Shorter ones would bring the GPU hardly any nearer.

// A GPU that lost when it was last measured may only have been busy. One that has not run this
// loop may be faster than it seems, which costs little to find out once its driver has started.
constexpr double kCreditForHope = 0.05, kCreditOnceStarted = 0.5;

double saving_by(const Estimate& gpu, double cpu, bool started) {
  // Other regions have found the card slower than the model has it.
  const bool disappointed = gpu.measured() || gpu.expected > 1.5 * gpu.modelled;
  const double credit = started && !gpu.measured() ? kCreditOnceStarted
                        : disappointed             ? kCreditForHope
                                                   : 0;
  return std::max({kMargin * cpu - gpu.expected, credit * (cpu - gpu.hoped), 0.0});
}

}  // namespace

Plan::Plan(const Estimator& estimator, Gpus& gpus, bool may_try_ways)
    : estimator_(estimator),
      gpus_(&gpus),
      may_try_ways_(may_try_ways),
      ways_(estimator, Ways::All),
      cpu_(ways_.ours()) {}

Step Plan::next() {
  Prospects prospects = consult_gpus();
  if (const double seconds = prospects.now ? 0 : patience(prospects.saving); seconds > 0) {
    gpus_->wait(seconds);
    prospects = consult_gpus();
  }
  saving_ = prospects.saving;
  stays_on_host_ = !prospects.now && !prospects.host_on_trial && saving_ <= 0;
  if (prospects.now) return *prospects.now;

  const int64_t end = end_of_part(prospects);
  if (done_ == 0 && end == estimator_.demand().trips) {
    const Estimate& way = may_try_ways_ ? ways_.choose(estimator_) : ways_.best();
    as_stock_ = is_original(way.place);
    if (as_stock_) return {Step::Where::Stock, -1, end, way};
    cpu_ = way;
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
  if (saving_ <= 0) return;
  Experience& experience = estimator_.experience();
  const double share = 1.0 * done_ / estimator_.demand().trips;
  experience.book(&Ledger::missed, as_stock_ ? saving_ : saving_ * share);
  experience.book(&Ledger::launches, 1);
}

Plan::Prospects Plan::consult_gpus() {
  const Demand& demand = estimator_.demand();
  const bool unknown = demand.depends_on_data && !cpu_.measured() && done_ == 0;
  if (only_streams(demand) || (host_seconds() < kShortestForGpu && !unknown)) return {};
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
  const double saving = saving_by(gpu, host_seconds(), false);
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
  double best = kMargin * host_seconds();
  for (const auto& [step, standing] : options) {
    if (!standing.ready || step.estimate.expected >= best) continue;
    prospects.now = step;
    best = step.estimate.expected;
  }
  const Estimate& host = may_try_ways_ ? ways_.most_hopeful() : ways_.best();
  if (prospects.now && done_ == 0 && estimator_.tries(host, best)) return {.host_on_trial = true};

  for (const auto& [step, standing] : options) {
    if (standing.ready) {
      const bool is_best = prospects.now && prospects.now->gpu == step.gpu;
      if (done_ == 0 && !is_best && estimator_.tries(step.estimate, best)) return {step};
      continue;
    }
    const double saving =
        saving_by(step.estimate, prospects.now ? best : host_seconds(), standing.started);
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
    const Ledger ledger = experience.ledger();
    if (saving <= 0 || ledger.fitting > kFittingShare * (ledger.spent + cpu_.expected))
      return std::nullopt;
    experience.book(&Ledger::fitting, kFittingSeconds);
  }
  return gpus.standing(index);
}

bool Plan::repays(double saving, double cost) const {
  // An unmeasured launch that can be timed on its first part should be.
  if (done_ == 0 && !cpu_.measured() && can_split()) return false;
  return saving > 0 && estimator_.experience().ledger().repays(saving, cost);
}

// How long to wait for a GPU that is starting.
double Plan::patience(double saving) const {
  if (done_ > 0 || saving <= kSavingForWaiting * cpu_.expected || !gpus_->working()) return 0;
  // It could not move once it had begun.
  if (!can_split() && saving > 3 * (kStartSeconds + kBuildSeconds)) return saving / 2;
  // A few calls should be enough to reach full speed, but not at the price of falling behind stock.
  if (estimator_.experience().ledger().launches < kLaunchesBeforeWaiting) return 0;
  const double lead = cpu_.expected * (estimator_.demand().vector_gain - 1);
  const double seconds = kShareOfLeadForWaiting * lead;
  return seconds < kShortestWait ? 0 : std::min(seconds, 2 * (kStartSeconds + kBuildSeconds));
}

// Once a launch has begun, only our code can go on with it.
double Plan::host_seconds() const { return done_ == 0 ? ways_.best().expected : cpu_.expected; }

// A launch is cut only while there is something to find out, as each cut makes threads wait.
int64_t Plan::end_of_part(const Prospects& prospects) const {
  const Demand& demand = estimator_.demand();
  const int64_t left = demand.trips - done_;
  if (!gpus_in_play_ || !can_split()) return demand.trips;

  const double in_one_part = demand.trips * kPartSeconds / cpu_.expected;
  const bool long_launch = in_one_part < demand.trips;
  const bool awaiting = prospects.saving > 0 && gpus_->working();
  double size = kForever;
  if (done_ == 0 && !cpu_.measured()) {
    if (demand.depends_on_data || prospects.saving > kListingSeconds / 4) {
      size = demand.trips / kFirstPartDivisor;
      if (long_launch) size = std::min(size, in_one_part);
    }
  } else if (awaiting) {
    size = in_one_part;
  } else if (demand.uneven && (long_launch || !cpu_.measured())) {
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

}  // namespace cyoffload::schedule
