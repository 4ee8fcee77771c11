#pragma once

#include <optional>

#include "repository/snapshot/pack_table.h"
#include "repository/snapshot/run.h"
#include "repository/snapshot/uploads.h"

namespace barge::repository {

inline constexpr std::uint64_t usual_pack_bytes = 32 * base::mebibyte;

// Blocks that are compressed together.
struct BlockFrame {
  Frame frame;
  PackTable blocks;
};

// A frame of blocks with its place in a pack.
struct PlacedFrame {
  BlockFrame blocks;
  // The place of the frame's first block.
  BlockPlace place;
  std::shared_ptr<const FrameSealer> sealer;
  SealedFrame sealed;

  // Encrypts the frame, and computes its checksum. Any thread may call this.
  void seal();
};

// A checkpoint may follow only after as much as a pack of full size would hold.
enum class PackEnd : std::uint8_t { none, early, full };

// Decides where frames go, without any I/O. One thread at a time.
class PackPlanner {
 public:
  // The repository must outlive the planner.
  PackPlanner(const Repository& repository, std::uint64_t pack_bytes)
      : repository_(repository), pack_bytes_(pack_bytes) {}

  PlacedFrame place(BlockFrame blocks);
  // The next frame starts another pack after these two. PackWriter must be closed at the same
  // point.
  PackEnd close_if_full(std::uint64_t advised_bytes);
  void close();

 private:
  const Repository& repository_;
  std::uint64_t pack_bytes_;
  std::shared_ptr<const FrameSealer> sealer_;
  // The pack's id, and where its next frame and its next block go.
  BlockPlace next_{ObjectId::random()};
  // What the packs hold that have ended early since the last full pack.
  std::uint64_t early_bytes_ = 0;
  std::uint64_t early_blocks_ = 0;
};

// Fills one pack after another, and lists each pack in `uses`. One thread at a time.
class PackWriter {
 public:
  // The references must outlive the writer.
  PackWriter(Uploads& uploads, PackUses& uses) : uploads_(uploads), uses_(uses) {}

  // Frames must be sealed, and come in the order in which they were placed.
  void add(const PlacedFrame& frame);
  // Finishes the open pack, if there is one.
  void close();

 private:
  Uploads& uploads_;
  PackUses& uses_;
  ObjectId id_;
  std::optional<ObjectWriter> object_;
  PackTable table_;
};

}  // namespace barge::repository
