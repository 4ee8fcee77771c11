#include "repository/snapshot/background_upload.h"

#include <algorithm>
#include <utility>

#include "base/this_thread.h"

namespace barge::repository {
namespace {

constexpr std::size_t upload_chunk_bytes = 256 * base::kibibyte;
constexpr std::size_t most_waiting_chunks = 3;

}  // namespace

BackgroundUpload::BackgroundUpload(transport::Store& store, transport::ObjectName name,
                                   engine::IoPool& writer)
    : store_(store), name_(std::move(name)), writer_(writer) {}

BackgroundUpload::~BackgroundUpload() {
  for (const auto& each : writes_) each.wait();
}

void BackgroundUpload::write(base::Bytes bytes) {
  while (!bytes.empty()) {
    chunk_.reserve(upload_chunk_bytes);
    const auto count = std::min(bytes.size(), upload_chunk_bytes - chunk_.size());
    chunk_.append(bytes.first(count));
    bytes = bytes.subspan(count);
    if (chunk_.size() == upload_chunk_bytes) hand_over();
  }
}

bool BackgroundUpload::commit() {
  hand_over();
  wait_until_at_most(0);
  return upload_->commit();
}

void BackgroundUpload::hand_over() {
  wait_until_at_most(most_waiting_chunks - 1);
  writes_.push_back(writer_.submit([this, chunk = std::exchange(chunk_, {})] {
    // No chunk may follow one that is missing.
    if (failure_) std::rethrow_exception(failure_);
    try {
      if (!upload_) {
        base::name_this_thread("barge write");
        upload_ = store_.put(name_);
        upload_->spare_memory();
      }
      upload_->write(chunk.bytes());
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      throw;
    }
  }));
}

void BackgroundUpload::wait_until_at_most(std::size_t count) {
  while (writes_.size() > count) {
    auto oldest = std::move(writes_.front());
    writes_.pop_front();
    oldest.get();
  }
}

}  // namespace barge::repository
