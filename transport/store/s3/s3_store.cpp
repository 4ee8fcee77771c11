#include <fmt/core.h>

#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "transport/store/registry.h"
#include "transport/store/s3/lease.h"
#include "transport/store/s3/s3_upload.h"

namespace barge::transport {
namespace {

// Only a run that holds the lock takes longer than this to upload one object.
constexpr std::chrono::hours longest_upload(1);

class S3Store : public Store {
 public:
  S3Store(const S3Location& location, const S3Options& options, std::chrono::seconds timeout,
          const base::Cancellation& cancellation, RetryPolicy policy)
      : bucket_(location, options.resolved(), timeout, cancellation, policy) {}

  // S3 needs nothing to be created, but taking the lock proves that the bucket can hold a store.
  void create() override try {
    const auto page = bucket_.send(
        {"GET",
         std::nullopt,
         {{"list-type", "2"}, {"max-keys", "2"}, {"prefix", bucket_.location().prefix}}});
    if (page.items("Contents").size() == 2) return;  // A store or other data is already there.
    const Lease lease(bucket_, "barge init");
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::locked) throw;
  }

  std::unique_ptr<Upload> put(const ObjectName& name) override {
    return std::make_unique<S3Upload>(bucket_, part_senders_, name.text(), IfTaken::keep);
  }

  std::unique_ptr<Upload> replace(const ObjectName& name) override {
    return std::make_unique<S3Upload>(bucket_, part_senders_, name.text(), IfTaken::replace);
  }

  bool is_redundant() const override { return true; }

  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override {
    check_get_range(range);
    // HTTP cannot request an empty range, so at least one byte is requested. HEAD is no
    // alternative, because its response does not distinguish a missing object from a missing
    // bucket.
    const auto last = range.offset + std::max<std::uint64_t>(range.length, 1) - 1;
    auto response = bucket_.send({"GET",
                                  name.text(),
                                  {},
                                  {{"range", fmt::format("bytes={}-{}", range.offset, last)}},
                                  {},
                                  {"NoSuchKey", "InvalidRange"},
                                  range.length});
    if (response.error == "NoSuchKey") return std::nullopt;
    if (!response.error.empty()) return base::Buffer();
    if (response.status != 206 && range.offset > 0 && !response.body.empty())
      base::throw_usage(bucket_.description() + " is on a store that ignores HTTP Range requests");
    response.body.truncate(std::min(response.body.size(), range.length));
    return std::move(response.body);
  }

  std::optional<base::Time> time_of_receipt(const ObjectName& name) override {
    const auto response = bucket_.send(
        {"GET", name.text(), {}, {{"range", "bytes=0-0"}}, {}, {"NoSuchKey", "InvalidRange"}, 1});
    return response.error.empty() ? response.time_in("last-modified") : std::nullopt;
  }

  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    const auto& root = bucket_.location().prefix;
    S3Request request{"GET", std::nullopt, {{"list-type", "2"}, {"prefix", root + prefix}}};
    if (after > prefix) request.query["start-after"] = root + after;
    while (true) {
      const auto page = bucket_.send(request);
      auto fields = page.fields();
      const bool has_more = fields["IsTruncated"] == "true";
      // If a partial list were mistaken for a complete list, `expire` would remove objects that it
      // should keep.
      if (has_more ? fields["NextContinuationToken"].empty() : fields["IsTruncated"] != "false") {
        base::throw_failure(bucket_.description() + " has returned an invalid object listing",
                            "check --s3-endpoint");
      }
      for (auto& item : page.items("Contents")) {
        if (!item["Key"].starts_with(root + prefix)) continue;
        const auto name = item["Key"].substr(root.size());
        if (name > after && ObjectName::is_valid(name))
          visit(ObjectName(name), base::parse_integer<std::uint64_t>(item["Size"]).value_or(0));
      }
      if (!has_more) return;
      request.query["continuation-token"] = fields["NextContinuationToken"];
    }
  }

  void remove(const ObjectName& name) override {
    bucket_.send({.method = "DELETE", .name = name.text(), .expected = {"NoSuchKey"}});
  }

  // Aborting the uploads of a run that died may also abort a WAL upload in progress. That is
  // harmless, because the WAL is sent again.
  std::unique_ptr<StoreLock> lock(const std::string& holder) override {
    auto lease = std::make_unique<Lease>(bucket_, holder);
    abort_uploads(bucket_, [&](const std::string& name, auto age) {
      return ObjectName::is_valid(name) && (lease->was_abandoned() || age > longest_upload);
    });
    return lease;
  }

 private:
  Bucket bucket_;
  engine::IoPool part_senders_{4};
};

class S3Address : public StoreAddress {
 public:
  S3Address(std::string text, S3Location location, StoreOptions options)
      : text_(std::move(text)), location_(std::move(location)), options_(std::move(options)) {}

  std::unique_ptr<Store> open(const base::Cancellation& cancellation) const override {
    return std::make_unique<S3Store>(
        location_, options_.s3, options_.remote.ssh.timeout, cancellation,
        options_.retries.value_or(RetryPolicy{8, std::chrono::milliseconds(100)}));
  }

  std::string short_form() const override {
    return fmt::format("s3://{}/{}", location_.bucket, location_.prefix);
  }

  std::string normal_form() const override {
    auto endpoint = options_.s3.resolved().endpoint;
    if (endpoint.starts_with("https://")) endpoint.erase(0, endpoint.find("//") + 2);
    endpoint.erase(endpoint.find_last_not_of('/') + 1);
    return fmt::format("{} endpoint={}", short_form(), endpoint);
  }

  std::vector<std::string> arguments(bool runs_here) const override {
    std::vector<std::string> words{"--repo", text_};
    const auto add = [&](const char* flag, const std::string& value) {
      if (!value.empty()) words.insert(words.end(), {flag, value});
    };
    const auto s3 = options_.s3.resolved();
    add("--s3-endpoint", s3.endpoint);
    add("--s3-region", s3.region);
    if (s3.style != S3Style::automatic)
      add("--s3-style", s3.style == S3Style::path ? "path" : "host");
    if (runs_here && !s3.ca_file.empty())
      add("--s3-ca-file", std::filesystem::absolute(s3.ca_file));
    return words;
  }

 private:
  std::string text_;
  S3Location location_;
  StoreOptions options_;
};

}  // namespace

std::unique_ptr<StoreAddress> parse_s3_address(const std::string& location,
                                               const StoreOptions& options) {
  const auto parsed = S3Location::parse(location);
  return parsed ? std::make_unique<S3Address>(location, *parsed, options) : nullptr;
}

}  // namespace barge::transport
