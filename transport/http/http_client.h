#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/cancellation.h"
#include "base/spill_file.h"
#include "base/time.h"

namespace barge::transport {

// Header names are in lower case.
using Headers = std::map<std::string, std::string>;

// The names and values are not encoded.
using Query = std::map<std::string, std::string>;

// A text, with a file's content in the middle if there is one.
struct RequestBody {
  std::string head;
  const base::SpillBuffer* content = nullptr;
  std::string tail;
  // If this is set, it is called before the last byte of `content` is sent.
  std::function<void()> before_last_byte;

  std::uint64_t size() const;
  // Returns zero only at the end.
  std::size_t read_some(base::MutableBytes bytes, std::uint64_t offset) const;
};

struct HttpRequest {
  std::string method;
  // `query` is appended to the URL.
  std::string url;
  Query query;
  Headers headers;
  RequestBody body;
  std::size_t most_response_bytes = 32 * base::mebibyte;
  // A metadata service is on the machine's own link. It gets no proxy and little time to connect.
  bool is_for_metadata = false;
};

struct HttpResponse {
  long status = 0;
  Headers headers;
  base::Buffer body;
  // The request was sent earlier without a clear response, and may have taken effect then.
  bool was_repeated = false;

  bool is_success() const { return status / 100 == 2; }
  std::string_view text() const { return base::as_text(body.bytes()); }
  // Returns an empty string if the header is missing.
  std::string header(const std::string& name) const;
};

// The HTTP client for all stores that use HTTP. It keeps connections open for reuse. Thread-safe.
class HttpClient {
 public:
  // An empty `ca_file` selects the system's CA certificates. `ca_setting` tells in a hint how a
  // user names that file.
  HttpClient(std::string ca_file, std::string ca_setting);

  // Returns the response whatever its status. Throws `unreachable` if the response is missing or
  // incomplete, or if no data is transferred for `timeout`.
  HttpResponse send(const HttpRequest& request, std::chrono::seconds timeout,
                    const base::Cancellation& cancellation);

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;

  Handle take_handle();

  std::string ca_file_;
  std::string ca_setting_;
  std::mutex mutex_;
  std::vector<Handle> idle_;
};

// Encodes every byte other than letters, digits and "-._~" as %XX.
std::string percent_encode(std::string_view text);
// Like `percent_encode`, but keeps the slashes.
std::string encode_path(std::string_view path);
// Returns NAME=VALUE pairs that are sorted, encoded and joined by "&".
std::string encode_query(const Query& query);

// The parts of a URL that has no query.
std::string authority_of(const std::string& url);
std::string path_of_url(const std::string& url);

// Parses a time such as "Sun, 01 Mar 2020 12:00:00 GMT".
std::optional<base::Time> parse_http_date(const std::string& text);

}  // namespace barge::transport
