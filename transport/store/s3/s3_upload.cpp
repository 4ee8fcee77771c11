#include "transport/store/s3/s3_upload.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include "base/error.h"

namespace barge::transport {
namespace {

constexpr std::size_t part_bytes = 8 * base::mebibyte;
// The cheaper storage classes bill a smaller object as if it had this size.
constexpr std::size_t min_bytes_for_storage_class = 128 * base::kibibyte;
constexpr const char* token_header = "x-amz-meta-barge-upload";

void abort_upload(Bucket& bucket, const std::string& name, const std::string& id) {
  bucket.send({.method = "DELETE",
               .name = name,
               .query = {{"uploadId", id}},
               .expected = {"NoSuchUpload"},
               .is_cleanup = true});
}

}  // namespace

S3Upload::S3Upload(Bucket& bucket, engine::IoPool& senders, std::string name, IfTaken if_taken)
    : bucket_(bucket), senders_(senders), name_(std::move(name)), token_(base::random_hex()) {
  if (if_taken == IfTaken::keep) condition_["if-none-match"] = "*";
}

S3Upload::~S3Upload() {
  for (const auto& part : parts_) part.wait();
  try {
    if (upload_id_.valid() && !is_completed_) abort_upload(bucket_, name_, upload_id_.get());
  } catch (const std::exception&) {
    return;  // A later holder of the lock will abort the upload.
  }
}

Headers S3Upload::object_headers(std::size_t bytes) const {
  Headers headers{{token_header, token_}};
  if (bytes >= min_bytes_for_storage_class && !bucket_.storage_class().empty())
    headers["x-amz-storage-class"] = bucket_.storage_class();
  return headers;
}

void S3Upload::write(base::Bytes bytes) {
  while (!bytes.empty()) {
    if (part_.size() == part_bytes) send_part();
    const auto taken = bytes.first(std::min(bytes.size(), part_bytes - part_.size()));
    if (part_.size() + taken.size() > base::mebibyte) part_.reserve(part_bytes);
    part_.append(taken);
    bytes = bytes.subspan(taken.size());
  }
}

std::string S3Upload::begin() {
  const auto response =
      bucket_.send({"POST", name_, {{"uploads", ""}}, object_headers(part_bytes)});
  may_have_duplicate_ = response.was_repeated;
  return response.fields()["UploadId"];
}

// Waits until a sender thread has taken the part, so that each upload has at most one part queued
// in memory.
void S3Upload::send_part() {
  for (const auto& part : parts_)
    if (engine::is_ready(part)) part.get();
  if (!upload_id_.valid()) upload_id_ = senders_.submit([this] { return begin(); });
  std::promise<void> started;
  const auto has_started = started.get_future();
  parts_.emplace_back(
      senders_.submit([this, id = upload_id_, number = parts_.size() + 1,
                       started = std::move(started), body = std::exchange(part_, {})]() mutable {
        started.set_value();
        return bucket_
            .send({"PUT",
                   name_,
                   {{"partNumber", std::to_string(number)}, {"uploadId", id.get()}},
                   {},
                   body.bytes()})
            .header("etag");
      }));
  has_started.wait();
}

S3Response S3Upload::complete() {
  send_part();
  std::string list;
  for (std::size_t i = 0; i < parts_.size(); ++i)
    list += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1,
                        parts_[i].get());
  list = "<CompleteMultipartUpload>" + list + "</CompleteMultipartUpload>";
  auto response =
      bucket_.send({"POST",
                    name_,
                    {{"uploadId", upload_id_.get()}},
                    condition_,
                    base::as_bytes(list),
                    {"PreconditionFailed", "NoSuchUpload", "ConditionalRequestConflict"}});
  is_completed_ = response.error.empty();
  if (may_have_duplicate_)
    abort_uploads(bucket_, [&](const std::string& name, auto /*age*/) { return name == name_; });
  return response;
}

// libcurl can repeat a request by itself, so S3 may refuse the commit because an earlier attempt of
// this same upload succeeded.
bool S3Upload::commit() {
  auto headers = object_headers(part_.size());
  headers.insert(condition_.begin(), condition_.end());
  const auto response =
      parts_.empty()
          ? bucket_.send({"PUT", name_, {}, headers, part_.bytes(), {"PreconditionFailed"}})
          : complete();
  return response.error.empty() || is_ours();
}

bool S3Upload::is_ours() {
  auto response =
      bucket_.send({"GET", name_, {}, {{"range", "bytes=0-0"}}, {}, {"NoSuchKey", "InvalidRange"}});
  if (response.error == "InvalidRange") response = bucket_.send({"GET", name_});
  if (response.error.empty()) return response.header(token_header) == token_;
  throw base::Error(base::ErrorKind::unreachable,
                    fmt::format("{} has discarded the unfinished upload of {}",
                                bucket_.description(), base::quote(name_)),
                    "try again");
}

// The prefix is filtered here, because MinIO lists no uploads for a prefix that is not a complete
// object name.
void abort_uploads(
    Bucket& bucket,
    const std::function<bool(const std::string&, std::chrono::microseconds)>& is_abandoned) try {
  const auto& prefix = bucket.location().prefix;
  for (S3Request request{.method = "GET", .query = {{"uploads", ""}}, .is_cleanup = true};;) {
    const auto page = bucket.send(request);
    const auto now = page.time_in("date").value_or(base::now());
    for (auto& upload : page.items("Upload")) {
      auto begun = now;
      (void)cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", upload["Initiated"], cctz::utc_time_zone(),
                        &begun);
      if (!upload["Key"].starts_with(prefix)) continue;
      const auto name = upload["Key"].substr(prefix.size());
      if (is_abandoned(name, now - begun)) abort_upload(bucket, name, upload["UploadId"]);
    }
    auto fields = page.fields();
    if (fields["IsTruncated"] != "true" ||
        fields["NextUploadIdMarker"] == request.query["upload-id-marker"])
      return;
    request.query["key-marker"] = fields["NextKeyMarker"];
    request.query["upload-id-marker"] = fields["NextUploadIdMarker"];
  }
} catch (const base::Error&) {
  return;
}

}  // namespace barge::transport
