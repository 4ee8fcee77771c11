#pragma once

#include <deque>
#include <future>
#include <memory>

#include "engine/io_pool.h"
#include "transport/store/store.h"

namespace barge::repository {

// Begins and writes an upload on another thread, so that an ordered stage only copies the bytes. A
// failure is thrown by a later call.
class BackgroundUpload : public transport::Upload {
 public:
  // `writer` must have one thread. The references must outlive the upload.
  BackgroundUpload(transport::Store& store, transport::ObjectName name, engine::IoPool& writer);
  BackgroundUpload(const BackgroundUpload&) = delete;
  ~BackgroundUpload() override;

  void write(base::Bytes bytes) override;
  bool commit() override;

 private:
  void hand_over();
  void wait_until_at_most(std::size_t count);

  transport::Store& store_;
  transport::ObjectName name_;
  engine::IoPool& writer_;
  base::Buffer chunk_;
  std::deque<std::future<void>> writes_;
  // Until the commit, only the writer's thread uses these two.
  std::unique_ptr<transport::Upload> upload_;
  std::exception_ptr failure_;
};

}  // namespace barge::repository
