#pragma once

#include <future>

#include "engine/io_pool.h"
#include "transport/store/s3/bucket.h"

namespace barge::transport {

// Uploads a small object in one request, and a large object as concurrent parts.
class S3Upload : public Upload {
 public:
  // The uploads of one store share `senders`, which bounds the parts in flight and their memory.
  S3Upload(Bucket& bucket, engine::IoPool& senders, std::string name, IfTaken if_taken);
  S3Upload(const S3Upload&) = delete;
  ~S3Upload() override;

  void write(base::Bytes bytes) override;
  bool commit() override;

 private:
  Headers object_headers(std::size_t bytes) const;
  std::string begin();
  void send_part();
  S3Response complete();
  bool is_ours();

  Bucket& bucket_;
  engine::IoPool& senders_;
  std::string name_;
  // The headers that make the commit fail if the name is taken.
  Headers condition_;
  // This random token is stored in the object's metadata. If a response is lost, the token shows
  // whether this upload wrote the object.
  std::string token_;
  base::Buffer part_;
  // The request that begins the multipart upload was repeated, so S3 may have begun two uploads.
  bool may_have_duplicate_ = false;
  std::shared_future<std::string> upload_id_;
  // Each future yields the ETag of its part.
  std::vector<std::shared_future<std::string>> parts_;
  bool is_completed_ = false;
};

// Aborts each multipart upload below the bucket's prefix for which `is_abandoned` returns true.
// Failures are ignored, because a leftover upload only costs space.
void abort_uploads(Bucket& bucket,
                   const std::function<bool(const std::string& name,
                                            std::chrono::microseconds age)>& is_abandoned);

}  // namespace barge::transport
