#include "memory/staging.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <deque>
#include <list>
#include <utility>

#include "device/timed.hpp"
#include "memory/box.hpp"

namespace cyoffload::memory {
namespace {

constexpr int64_t kSmallestChunk = 256 << 10;
constexpr int64_t kLargestChunk = kSlotBytes / 2;  // With its marks, it still fits a slot.

struct Chunk {
  const Copy* copy;
  Part part;

  int64_t offset() const { return copy->offset + part.first; }
  int64_t first_mark() const { return copy->marks_for(part.first); }
  int64_t mark_count() const { return copy->marks_for(part.bytes); }

  void write_back(const char* packed, const char* flags) const {
    scatter(*copy->box, copy->array, part, packed,
            {copy->mark_bytes ? flags : nullptr, copy->mark_bytes});
  }
};

// Hands out the chunks of some copies to a team.
class Chunks {
 public:
  explicit Chunks(std::span<const Copy> copies) {
    for (const Copy& copy : copies) bytes_ += copy.box->bytes();
    const int64_t size = std::clamp(bytes_ / (4 * kMaxThreads), kSmallestChunk, kLargestChunk);
    int64_t before = 0;
    for (const Copy& copy : copies) {
      const int64_t unit = 64 * std::max(copy.mark_bytes, 1), bytes = copy.box->bytes();
      for (int64_t first = 0, step = 0; first < bytes; first += step, before += step) {
        // The link is idle while the first chunks are filled, and while the last are emptied.
        const int64_t wanted =
            std::clamp(std::min(before, bytes_ - before) / kMaxThreads, kSmallestChunk, size);
        step = std::min(std::max(wanted / unit, int64_t{1}) * unit, bytes - first);
        chunks_.push_back({&copy, {first, step}});
        slot_bytes_ = std::max(slot_bytes_, step + copy.marks_for(step));
      }
    }
  }

  int64_t slot_bytes() const { return slot_bytes_; }  // Enough for any.

  // Calls work(seat) on as many threads as the size pays for.
  template <class Work>
  void share(const Team& team, const Work& work) {
    if (!chunks_.empty()) team.run(bytes_ / kSmallestChunk, work);
  }

  // Null when none is left.
  const Chunk* take() {
    const size_t number = taken_++;
    return number < chunks_.size() ? &chunks_[number] : nullptr;
  }

 private:
  std::vector<Chunk> chunks_;
  int64_t bytes_ = 0, slot_bytes_ = 0;
  std::atomic<size_t> taken_{0};
};

// Takes chunks through a seat's two lanes in turn. `start` queues a command, and `finish` is called
// once that is complete; both get the chunk and its slot.
template <class Start, class Finish>
void alternate(Workspace& workspace, int seat, Chunks& chunks, const Start& start,
               const Finish& finish) {
  struct Turn {
    Lane* lane;
    const Chunk* chunk = nullptr;
    char* slot = nullptr;
  } next{&workspace.lane(2 * seat)}, previous{&workspace.lane(2 * seat + 1)};
  try {
    do {
      if ((next.chunk = chunks.take())) {
        next.slot = next.lane->slot(chunks.slot_bytes());
        start(*next.chunk, next.slot, next.lane->queue());
      }
      if (previous.chunk) {
        previous.lane->queue().wait();
        finish(*previous.chunk, previous.slot);
      }
      std::swap(next, previous);
    } while (previous.chunk);
  } catch (...) {
    next.lane->drain();
    previous.lane->drain();
    throw;
  }
}

// Faulting in small pages takes longer than a transfer.
std::unique_ptr<char[]> allocate_huge(int64_t size) {
  auto bytes = std::make_unique_for_overwrite<char[]>(size);
  constexpr uintptr_t kHugePage = 2 << 20;
  const uintptr_t skipped = -reinterpret_cast<uintptr_t>(bytes.get()) % kHugePage;
  if (uintptr_t(size) > skipped) madvise(&bytes[skipped], size - skipped, MADV_HUGEPAGE);
  return bytes;
}

// A copy's packed bytes and then its marks, in ordinary memory.
struct Held {
  explicit Held(const Copy& copy)
      : data{.run = copy.box->bytes()},
        marks{.start = data.run, .run = copy.marks_for(data.run)},
        bytes(allocate_huge(data.run + marks.run)) {}

  analysis::Box data, marks;
  std::unique_ptr<char[]> bytes;
};

// Spans as copies: large ones for a team, and small ones of one size and spacing as rows.
struct SortedSpans {
  SortedSpans(std::span<const Span> spans, const char* host) {
    for (const Span span : spans) {
      if (span.bytes() > Stream::kMostBytes) {
        boxes.push_back({.start = span.begin, .run = span.bytes()});
        large.push_back({&boxes.back(), const_cast<char*>(host), span.begin});
      } else if (small.empty() || !extend(small.back(), span)) {
        small.push_back({.start = span.begin, .axes = {{1, 0}}, .run = span.bytes()});
      }
    }
  }

  static bool extend(analysis::Box& rows, Span span) {
    auto& [count, pitch] = rows.axes[0];
    if (span.bytes() != rows.run || rows.bytes() + rows.run > Stream::kMostBytes) return false;
    if (count == 1) pitch = span.begin - rows.start;
    if (span.begin != rows.start + count * pitch) return false;
    ++count;
    return true;
  }

  std::list<analysis::Box> boxes;
  std::vector<Copy> large;
  std::vector<analysis::Box> small;
};

}  // namespace

void upload(Workspace& workspace, const Team& team, const device::Buffer& buffer,
            std::span<const Copy> copies) {
  if (copies.empty()) return;
  const device::Timed timed(device::Activity::Upload);
  Chunks chunks(copies);
  const auto start = [&](const Chunk& chunk, char* slot, device::Queue& queue) {
    gather(*chunk.copy->box, chunk.copy->array, chunk.part, slot);
    queue.upload(buffer, chunk.offset(), slot, chunk.part.bytes);
  };
  const auto finish = [](const Chunk&, char*) {};
  chunks.share(team, [&](int seat) { alternate(workspace, seat, chunks, start, finish); });
}

void download(Workspace& workspace, const Team& team, const device::Buffer& buffer,
              std::span<const Copy> copies) {
  if (copies.empty()) return;
  const device::Timed timed(device::Activity::Download);
  Chunks chunks(copies);
  const auto start = [&](const Chunk& chunk, char* slot, device::Queue& queue) {
    queue.download(slot, buffer, chunk.offset(), chunk.part.bytes);
    if (chunk.copy->mark_bytes) {
      queue.download(slot + chunk.part.bytes, buffer, chunk.copy->marks_offset + chunk.first_mark(),
                     chunk.mark_count());
    }
  };
  const auto finish = [](const Chunk& chunk, char* slot) {
    chunk.write_back(slot, slot + chunk.part.bytes);
  };
  chunks.share(team, [&](int seat) { alternate(workspace, seat, chunks, start, finish); });
}

void send(Workspace& workspace, const Team& team, const device::Buffer& buffer, const char* host,
          std::span<const Span> spans) {
  const SortedSpans sorted(spans, host);
  for (const analysis::Box& rows : sorted.small)
    workspace.stream().upload({&buffer, rows.start, nullptr, rows.axes[0].stride}, rows, host);
  if (sorted.large.empty()) return;
  workspace.stream().wait();
  upload(workspace, team, buffer, sorted.large);
}

void receive(Workspace& workspace, const Team& team, const device::Buffer& buffer, char* host,
             std::span<const Span> spans) {
  const SortedSpans sorted(spans, host);
  for (const analysis::Box& rows : sorted.small)
    workspace.stream().download(rows, host, {&buffer, rows.start, nullptr, rows.axes[0].stride});
  workspace.stream().wait();
  download(workspace, team, buffer, sorted.large);
}

void download_all_or_nothing(Workspace& workspace, const Team& team, const device::Buffer& buffer,
                             std::span<const Copy> copies) {
  std::deque<Held> held;
  std::vector<Copy> to_held;
  for (const Copy& copy : copies) {
    const Held& image = held.emplace_back(copy);
    to_held.push_back({&image.data, image.bytes.get(), copy.offset});
    to_held.push_back({&image.marks, image.bytes.get(), copy.marks_offset});
  }
  download(workspace, team, buffer, to_held);

  Chunks chunks(copies);
  chunks.share(team, [&](int) {
    while (const Chunk* chunk = chunks.take()) {
      const Held& image = held[chunk->copy - copies.data()];
      chunk->write_back(image.bytes.get() + chunk->part.first,
                        image.bytes.get() + image.marks.start + chunk->first_mark());
    }
  });
}

Overwrite::Overwrite(const Team& team, std::span<char> host, Written written)
    : team_(team),
      written_(written),
      box_{.run = std::ssize(host)},
      copy_{&box_, host.data(), 0, written.unit} {}

void Overwrite::save() {
  saved_ = allocate_huge(box_.run + copy_.marks_for(box_.run));
  Chunks chunks({&copy_, 1});
  chunks.share(team_, [&](int) {
    while (const Chunk* chunk = chunks.take()) {
      gather(box_, copy_.array, chunk->part, &saved_[chunk->part.first]);
      std::memset(&saved_[box_.run + chunk->first_mark()], 0, chunk->mark_count());
    }
  });
}

void Overwrite::run(Workspace& workspace, const device::Buffer& data) {
  const device::Timed timed(device::Activity::Download);
  Chunks chunks({&copy_, 1});
  const auto start = [&](const Chunk& chunk, char* slot, device::Queue& queue) {
    queue.download(slot, data, chunk.offset(), chunk.part.bytes);
    if (written_.marks)
      queue.download(slot + chunk.part.bytes, *written_.marks, chunk.first_mark(),
                     chunk.mark_count());
  };
  const auto finish = [&](const Chunk& chunk, char* slot) {
    char* const flags = slot + chunk.part.bytes;
    if (!written_.marks) std::memset(flags, 0, chunk.mark_count());
    mark_boxes({chunk.part.first, chunk.part.first + chunk.part.bytes}, flags);
    if (saved_) std::memcpy(&saved_[box_.run + chunk.first_mark()], flags, chunk.mark_count());
    chunk.write_back(slot, flags);
  };
  chunks.share(team_, [&](int seat) { alternate(workspace, seat, chunks, start, finish); });
}

void Overwrite::mark_boxes(Span window, char* flags) const {
  for (const analysis::Box& box : written_.boxes) {
    for_each_run(box, window, [&](Span run) {
      std::memset(flags + (run.begin - window.begin) / written_.unit, 1,
                  run.bytes() / written_.unit);
    });
  }
}

void Overwrite::undo() const {
  scatter(box_, copy_.array, {0, box_.run}, saved_.get(), {&saved_[box_.run], copy_.mark_bytes});
}

}  // namespace cyoffload::memory
