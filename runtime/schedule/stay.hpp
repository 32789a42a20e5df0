// Chooses whether the remaining rounds of a scope keep their data on a GPU. Like a Plan, it knows
// no real device and reads no clock.
#pragma once

#include "schedule/estimate.hpp"
#include "schedule/gpus.hpp"

namespace cyoffload::schedule {

// Rounds that all make the same launches.
struct Stay {
  Demand round;  // Of its launches together.
  int launches = 1;
  double rounds = 0;
  double apart_seconds = 0;             // What a round took with each launch placed by itself.
  double bytes = 0, bytes_written = 0;  // Of the arrays, each counted once.

  Terms terms(const Card& card, double parallelism) const;
};

struct Choice {
  int gpu = -1;            // A ready one that should have the rounds, if any.
  double parallelism = 0;  // On that one.
  double saving = 0;       // Over all the rounds, by the best GPU that is not ready.
};

// Has a GPU made ready in the background, if that pays. `gpus` stand for all the launches of a
// round, and `estimator` is that of the first.
Choice choose_stay(const Stay& stay, const Estimator& estimator, Gpus& gpus);

// The stay took `seconds` on that GPU, transfers included.
void learn_stay(const Stay& stay, const Estimator& estimator, const Gpu& gpu, double parallelism,
                double seconds, bool cold);

}  // namespace cyoffload::schedule
