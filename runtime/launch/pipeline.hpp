// Takes a plan's pieces through a device, so that uploads, kernels and downloads overlap.
//
// A piece is written back only once it and all before it are known to be good, and the writing
// cannot fail half-way where repeating it would matter. So whatever fails, the host is left as if
// some first iterations had run and no others.
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "cpu/signals.hpp"
#include "device/timed.hpp"
#include "launch/enqueue.hpp"
#include "launch/on_device.hpp"
#include "launch/sections.hpp"

namespace cyoffload::launch {

// An array that the kernel reads where it lies on the host.
struct Borrowed {
  Section section;
  std::unique_ptr<device::Buffer> buffer;
};

// What stays the same while a launch runs on a device.
struct Setting {
  const Blueprint& blueprint;
  const device::Program& program;
  memory::Workspace& workspace;
  const DeviceRequest& request;
  std::span<const Borrowed> borrowed;
};

class Pipeline {
 public:
  Pipeline(const Setting& setting, const PiecePlan& plan, const cpu::BlockedSignals& signals);

  // Runs the pieces from `outcome.resume` on, and moves that past those that are done. It stops
  // early for a signal or a status word, and throws the first failure. The device is left idle.
  void run(DeviceOutcome& outcome);

 private:
  enum class Stage { Unsent, Sent, Checking, Good, Bad };

  struct Progress {
    std::atomic<Stage> stage{Stage::Unsent};
    memory::Lane* lane = nullptr;
    std::exception_ptr failure;           // With Bad. Null if it was the status word.
    std::vector<ir::Value> state;         // With Good.
    std::optional<device::Timed> kernel;  // From when it is queued until it is seen to end.
  };

  void prepare();
  void work(int seat);
  std::optional<size_t> take_piece();
  void conclude(DeviceOutcome& outcome);

  void start(size_t number, memory::Lane& lane);
  void send(const Piece& piece, Progress& progress) const;
  void finish(size_t number);
  bool is_good(size_t number);
  bool receive(const Piece& piece, Progress& progress) const;
  template <class Step>
  void advance(Progress& progress, const Step& step);

  int first_lane() const;
  Berth locate(ir::ArrayId array, const Piece& piece, const device::Buffer& buffer) const;
  void count(std::span<const Section> sections, Traffic& traffic) const;

  const Setting& setting_;
  const PiecePlan& plan_;
  const cpu::BlockedSignals& signals_;
  const Courier courier_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::vector<Progress> progress_;  // By piece.
  size_t first_ = 0;
  std::atomic<size_t> next_{0};        // The first piece that no thread has taken.
  std::atomic<size_t> good_up_to_{0};  // Those before it are good. More may be.
  std::atomic<bool> stopping_{false};
};

}  // namespace cyoffload::launch
