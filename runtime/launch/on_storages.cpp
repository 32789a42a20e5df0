#include "launch/on_storages.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "launch/enqueue.hpp"
#include "launch/execution.hpp"
#include "launch/sections.hpp"
#include "launch/state.hpp"
#include "memory/box.hpp"

namespace cyoffload::launch {
namespace {

using analysis::WriteBack;
using device::Error;
using device::Fault;
using memory::Stream;

class StoredRun {
 public:
  StoredRun(const StoredRequest& request, StoredOutcome& outcome)
      : request_(request),
        outcome_(outcome),
        blueprint_(request.launch.blueprint()),
        access_(request.member),
        berths_(blueprint_.transfers.arrays.size()) {}

  ~StoredRun() {
    if (loan_.buffer && device::drivers_usable()) access_.workspace().take_back(std::move(loan_));
  }

  // False if the kernel set its status word.
  bool run() {
    for (const Operands::Operand& operand : request_.operands.all()) add_stored(operand);
    outcome_.traffic.to_device += access_.bytes_to_device();
    if (request_.timed) access_.wait();
    const Clock::time_point start = request_.timed ? Clock::now() : Clock::time_point();
    stream().make_room(request_.kernel_seconds);
    add_visitors();
    if (request_.may_fail) access_.save_written();
    const int64_t trips = blueprint_.facts.trips;
    for (int64_t begin = 0, end = 0; begin < trips; begin = end) {
      end = begin + std::min(request_.longest_piece, trips - begin);
      if (!run_kernel(begin, end)) return false;
    }
    if (awaited_) courier().download(piece_.sections, *loan_.buffer);
    if (request_.timed) outcome_.seconds = seconds_since(start);
    access_.commit();
    return true;
  }

  void undo() {
    if (queued_) access_.undo(outcome_.reason);
  }

 private:
  Stream& stream() { return access_.workspace().stream(); }
  Courier courier() { return {blueprint_, request_.arguments, access_.workspace(), request_.team}; }

  void add_stored(const Operands::Operand& operand) {
    const analysis::Transfer& transfer = blueprint_.transfers.arrays[operand.array];
    if (!transfer.used || !request_.lodging.is_stored(operand.array)) return;
    const analysis::Range& reached = transfer.whole[0];
    const Span span = reached.empty() ? Span{}
                                      : Span{operand.data + static_cast<int64_t>(reached.low),
                                             operand.data + static_cast<int64_t>(reached.high) + 1};
    const bool replaces =
        !transfer.upload && !request_.may_fail && transfer.filled.bytes() == span.bytes();
    const Use use = transfer.write_back == WriteBack::None ? Use::Read
                    : replaces                             ? Use::Overwrite
                                                           : Use::Write;
    const analysis::ArrayFacts& about = blueprint_.facts.arrays[operand.array];
    // A kernel sizes its private sums by the footprint, and may not be given more.
    const int64_t first = about.sharing == analysis::Sharing::Accumulated ? span.begin : 0;
    if (operand.data % transfer.alignment != 0 || first % blueprint_.device.alignment != 0 ||
        span.within(operand.storage->all()) != span ||
        DeviceAccess::is_held(*operand.storage, span, use)) {
      const std::string& name = blueprint_.facts.region->arrays[operand.array].name;
      throw Error(Fault::Build, "`" + name + "` cannot be used where it lies.");
    }
    const device::Buffer& buffer = access_.add(*operand.storage, span, use);
    berths_[operand.array] = {.data = {&buffer, first, first > 0 ? span.bytes() : 0},
                              .origin = operand.data - first,
                              .bytes = span.end - first,
                              .strides = about.strides.data()};
    awaited_ |= operand.storage->shared();
  }

  void add_visitors() {
    std::vector<ir::ArrayId> visitors;
    awaited_ |= request_.may_fail || request_.timed || !blueprint_.facts.region->state.empty();
    for (ir::ArrayId array = 0; array < std::ssize(berths_); ++array) {
      const analysis::Transfer& transfer = blueprint_.transfers.arrays[array];
      if (!transfer.used || request_.lodging.is_stored(array)) continue;
      const bool written = transfer.write_back != WriteBack::None;
      awaited_ |= written;
      if (written || !add_constant(array)) visitors.push_back(array);
    }
    if (visitors.empty() && !awaited_ && blueprint_.kernel.scratch_bytes == 0) return;
    piece_ = lay_out(blueprint_, visitors, 0, blueprint_.facts.trips);
    loan_ = access_.workspace().lend(piece_.bytes);
    send_visitors(courier(), *loan_.buffer);
  }

  // A small table is sent only when its contents are new.
  bool add_constant(ir::ArrayId array) {
    Section section{
        array, footprint(blueprint_.facts, blueprint_.transfers, array, 0, blueprint_.facts.trips)};
    const int64_t bytes = section.footprint.box.bytes();
    if (bytes == 0 || bytes > Stream::kMostConstantBytes ||
        constants_.size() == Stream::kMostConstants)
      return false;
    std::string packed(bytes, 0);
    memory::gather(section.footprint.box, courier().copy_of(section).array, {0, bytes},
                   packed.data());
    const auto [buffer, sent] = stream().constant(std::move(packed));
    if (sent) outcome_.traffic.to_device += bytes;
    section.data = {0, Stream::kMostConstantBytes};
    berths_[array] = berth_of(constants_.emplace_back(std::move(section)), *buffer);
    return true;
  }

  void send_visitors(const Courier& courier, const device::Buffer& buffer) {
    const bool is_small = piece_.sent.bytes <= Stream::kMostBytes;
    for (const Section& section : piece_.sections) {
      berths_[section.array] = berth_of(section, buffer);
      const memory::Copy copy = courier.copy_of(section);
      outcome_.traffic.add(courier.transfer_of(section), copy.box->bytes());
      if (is_small && courier.transfer_of(section).upload)
        stream().upload({&buffer, copy.offset}, *copy.box, copy.array);
    }
    if (!is_small) {
      stream().wait();
      courier.upload(piece_.sections, buffer);
    }
    if (piece_.marks.bytes)
      access_.queue().fill(buffer, piece_.marks.offset, piece_.marks.bytes, 0);
    if (awaited_) access_.queue().fill(buffer, piece_.status.offset, piece_.status.bytes, 0);
  }

  bool run_kernel(int64_t begin, int64_t end) {
    KernelRun run = loan_.buffer ? run_of(piece_, *loan_.buffer) : KernelRun();
    run.begin = begin;
    run.end = end;
    if (!awaited_ && blueprint_.kernel.has_status()) run.status = {&stream().status()};
    run.shape =
        blueprint_.kernel.shape(begin, end, loan_.buffer ? piece_.shape.group_count() : INT64_MAX);
    enqueue(stream().kernel_queue(), blueprint_, request_.launch.program(), request_.arguments, run,
            [&](ir::ArrayId array) { return berths_[array]; });
    queued_ = true;
    return !awaited_ || take_results(run.shape);
  }

  bool take_results(const compile::Shape& shape) {
    const Portion portion = piece_.results();
    std::vector<char> results(portion.bytes);
    const Span span{portion.offset, portion.end()};
    memory::receive(access_.workspace(), request_.team, *loan_.buffer, results.data() - span.begin,
                    {&span, 1});
    int32_t status;
    std::memcpy(&status, results.data(), sizeof status);
    if (status != 0) return false;
    const ir::Region& region = *blueprint_.facts.region;
    const auto state =
        fold_groups(region, shape, &results[piece_.state.offset - span.begin], request_.variables);
    fold_state(region, state.data(), request_.variables);
    return true;
  }

  const StoredRequest& request_;
  StoredOutcome& outcome_;
  const Blueprint blueprint_;
  DeviceAccess access_;
  std::vector<Berth> berths_;  // By array.
  std::list<Section> constants_;
  Piece piece_;  // Of the other arrays that travel, the results and the scratch.
  memory::Loan loan_;
  bool awaited_ = false, queued_ = false;
};

}  // namespace

StoredOutcome run_on_storages(const StoredRequest& request) {
  StoredOutcome outcome;
  StoredRun run(request, outcome);
  try {
    if (run.run()) return outcome;
    outcome.stop = Stop::Status;
    outcome.reason = request.may_fail ? kStatusReason : Stream::kStrayReason;
  } catch (...) {
    record_failure(outcome);
  }
  run.undo();
  return outcome;
}

}  // namespace cyoffload::launch
