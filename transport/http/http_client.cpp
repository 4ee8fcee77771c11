#include "transport/http/http_client.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <exception>

#include "base/error.h"

namespace barge::transport {
namespace {

using base::ErrorKind;

struct Exchange {
  const HttpRequest& request;
  const base::Cancellation& cancellation;
  HttpResponse response;
  bool is_sent = false;
  std::uint64_t body_offset = 0;
  std::exception_ptr failure;
};

std::size_t give_body(char* space, std::size_t /*one*/, std::size_t bytes, void* state) {
  auto& exchange = *static_cast<Exchange*>(state);
  try {
    const auto count = exchange.request.body.read_some(
        std::as_writable_bytes(std::span(space, bytes)), exchange.body_offset);
    exchange.body_offset += count;
    return count;
  } catch (const std::exception&) {
    exchange.failure = std::current_exception();
    return CURL_READFUNC_ABORT;
  }
}

int seek_in_body(void* state, curl_off_t offset, int /*origin*/) {
  static_cast<Exchange*>(state)->body_offset = static_cast<std::uint64_t>(offset);
  return CURL_SEEKFUNC_OK;
}

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t bytes, void* state) {
  auto& exchange = *static_cast<Exchange*>(state);
  if (exchange.response.body.size() + bytes > exchange.request.most_response_bytes) return 0;
  exchange.response.body.append({data, bytes});
  return bytes;
}

// libcurl sends a request again by itself if a connection that it reused is lost.
int note_sending(void* state, char*, char*, int, int) {
  auto& exchange = *static_cast<Exchange*>(state);
  exchange.response.was_repeated = std::exchange(exchange.is_sent, true);
  return CURL_PREREQFUNC_OK;
}

int is_cancelled(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Exchange*>(state)->cancellation.requested() ? 1 : 0;
}

std::unique_ptr<curl_slist, void (*)(curl_slist*)> header_lines(const Headers& headers) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> lines(nullptr, curl_slist_free_all);
  for (const auto& [name, value] : headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      base::throw_usage(fmt::format("the value for {} has a line break", name));
    lines.reset(curl_slist_append(lines.release(), fmt::format("{}: {}", name, value).c_str()));
    if (!lines) throw std::bad_alloc();
  }
  return lines;
}

Headers headers_of(CURL* handle) {
  Headers headers;
  for (curl_header* each = nullptr;
       (each = curl_easy_nextheader(handle, CURLH_HEADER, -1, each)) != nullptr;) {
    headers[boost::to_lower_copy(std::string(each->name))] = each->value;
  }
  return headers;
}

// libcurl knows only the place of the distribution that built it, and the tarball runs on others.
std::string find_system_ca_file() {
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt",  // Debian, Ubuntu, Alpine
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL, Fedora
                           "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem",  // SUSE
                           "/etc/ssl/cert.pem"}) {
    if (::access(path, F_OK) == 0) return path;
  }
  return "";
}

[[noreturn]] void throw_curl_error(CURLcode code, const std::string& reason,
                                   const std::string& ca_setting) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    base::throw_usage("the server's certificate cannot be trusted: " + reason,
                      "name the file of its CA certificate with " + ca_setting);
  }
  if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL)
    base::throw_usage(reason, "check the endpoint");
  if (code == CURLE_WRITE_ERROR) base::throw_failure("the server's response is too long");
  throw base::Error(ErrorKind::unreachable, reason);
}

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

std::uint64_t RequestBody::size() const {
  return head.size() + (content != nullptr ? content->size() : 0) + tail.size();
}

std::size_t RequestBody::read_some(base::MutableBytes bytes, std::uint64_t offset) const {
  auto* const space = reinterpret_cast<char*>(bytes.data());
  const auto tail_offset = size() - tail.size();
  if (offset < head.size()) return head.copy(space, bytes.size(), offset);
  if (before_last_byte && offset + 1 < tail_offset)
    bytes = bytes.first(std::min(bytes.size(), tail_offset - offset - 1));
  if (before_last_byte && offset + 1 == tail_offset) before_last_byte();
  if (offset < tail_offset) return content->read_at(bytes, offset - head.size());
  return tail.copy(space, bytes.size(), offset - tail_offset);
}

HttpClient::HttpClient(std::string ca_file, std::string ca_setting)
    : ca_file_(ca_file.empty() ? find_system_ca_file() : std::move(ca_file)),
      ca_setting_(std::move(ca_setting)) {
  static const auto code = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (code != CURLE_OK) base::throw_failure("cannot start libcurl");
}

HttpClient::Handle HttpClient::take_handle() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) idle_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  auto handle = std::move(idle_.back());
  idle_.pop_back();
  if (!handle) throw std::bad_alloc();
  return handle;
}

HttpResponse HttpClient::send(const HttpRequest& request, std::chrono::seconds timeout,
                              const base::Cancellation& cancellation) {
  // A server that refuses a large body can say so before the body is sent. For a small body, that
  // is not worth a round trip.
  auto headers = request.headers;
  headers["expect"] = request.body.size() > base::mebibyte ? "100-continue" : "";
  const auto lines = header_lines(headers);
  auto url = request.url;
  if (!request.query.empty())
    url += (url.find('?') == url.npos ? '?' : '&') + encode_query(request.query);
  Exchange exchange{request, cancellation};
  std::array<char, CURL_ERROR_SIZE> reason{};

  auto handle = take_handle();
  const auto set = [&](CURLoption option, auto value) {
    if (const auto code = curl_easy_setopt(handle.get(), option, value); code != CURLE_OK)
      base::throw_failure(fmt::format("libcurl: {}", curl_easy_strerror(code)));
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // HTTP/1.1 gives each concurrent upload its own connection.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_NOSIGNAL, 1L);
  if (!ca_file_.empty()) set(CURLOPT_CAINFO, ca_file_.c_str());
  if (request.is_for_metadata) set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_HTTPHEADER, lines.get());
  if (request.method == "PUT" || request.method == "POST") {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_READFUNCTION, give_body);
    set(CURLOPT_READDATA, &exchange);
    set(CURLOPT_SEEKFUNCTION, seek_in_body);
    set(CURLOPT_SEEKDATA, &exchange);
  }
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_CONNECTTIMEOUT, request.is_for_metadata ? 2L : static_cast<long>(timeout.count()));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(timeout.count()));
  set(CURLOPT_BUFFERSIZE, static_cast<long>(256 * base::kibibyte));
  set(CURLOPT_UPLOAD_BUFFERSIZE, static_cast<long>(256 * base::kibibyte));
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &exchange);
  set(CURLOPT_XFERINFOFUNCTION, is_cancelled);
  set(CURLOPT_XFERINFODATA, &exchange);
  set(CURLOPT_PREREQFUNCTION, note_sending);
  set(CURLOPT_PREREQDATA, &exchange);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_ERRORBUFFER, reason.data());

  const auto code = curl_easy_perform(handle.get());
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &exchange.response.status);
  exchange.response.headers = headers_of(handle.get());
  curl_easy_reset(handle.get());
  if (code != CURLE_OK) {
    cancellation.check();
    if (exchange.failure) std::rethrow_exception(exchange.failure);
    throw_curl_error(code, reason[0] != '\0' ? reason.data() : curl_easy_strerror(code),
                     ca_setting_);
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(handle));
  return std::move(exchange.response);
}

std::string percent_encode(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> encoded(
      curl_easy_escape(nullptr, std::string(text).c_str(), static_cast<int>(text.size())),
      curl_free);
  if (!encoded) throw std::bad_alloc();
  return encoded.get();
}

std::string encode_path(std::string_view path) {
  return boost::replace_all_copy(percent_encode(path), "%2F", "/");
}

std::string encode_query(const Query& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, percent_encode(value));
  return text;
}

std::string authority_of(const std::string& url) {
  const auto start = url.find("://") + 3;
  return url.substr(start, url.find('/', start) - start);
}

std::string path_of_url(const std::string& url) {
  const auto slash = url.find('/', url.find("://") + 3);
  return slash == url.npos ? "/" : url.substr(slash);
}

std::optional<base::Time> parse_http_date(const std::string& text) {
  const auto seconds = curl_getdate(text.c_str(), nullptr);
  constexpr std::int64_t start_of_year_10000 = 253'402'300'800;
  if (seconds < 0 || seconds >= start_of_year_10000) return std::nullopt;
  return base::Time(std::chrono::seconds(seconds));
}

}  // namespace barge::transport
