#include "transport/store/sftp/sftp_connection.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

namespace barge::transport {
namespace {

constexpr std::uint32_t sftp_version = 3;
constexpr std::uint32_t largest_sftp_packet_bytes = 4 * base::mebibyte;
// A packet's length counts its type and its id.
constexpr std::uint32_t type_and_id_bytes = 5;

}  // namespace

SftpConnection::SftpConnection(const Host& host, const SshOptions& options,
                               const base::Cancellation& cancellation)
    : channel_(open_channel(host, {"sftp", true}, options, cancellation)),
      link_(Link::single(Lane::over(channel_), host.name, options.timeout)) {
  try {
    greet(cancellation);
  } catch (const base::Error& error) {
    if (link_.ending() && link_.ending()->is_refusal()) base::throw_failure(error.what());
    throw;
  }
  receiver_ = std::thread([this] { receive_replies(); });
}

SftpConnection::~SftpConnection() {
  fail({base::ErrorKind::unreachable, "the connection is closed"});
  receiver_.join();
}

void SftpConnection::greet(const base::Cancellation& cancellation) {
  SftpReply reply;
  write_packet(SftpType::init, sftp_version, {}, cancellation);
  const auto version = read_packet(reply, cancellation);
  auto fields = reply.expect(SftpType::version);
  if (version != sftp_version)
    base::throw_failure(
        fmt::format("{} speaks version {} of SFTP, and barge needs 3", link_.peer(), version));
  while (!fields.empty()) {
    extensions_.emplace(fields.text());
    fields.text();
  }
  const std::string limits = "limits@openssh.com";
  if (!has_extension(limits)) return;
  base::Buffer request;
  put_sftp_field(request, limits);
  write_packet(SftpType::extended, 0, request.bytes(), cancellation);
  read_packet(reply, cancellation);
  if (reply.type != SftpType::extended_reply) return;
  fields = reply.expect(SftpType::extended_reply);
  fields.number<std::uint64_t>();
  const auto read_bytes = fields.number<std::uint64_t>();
  const auto write_bytes = fields.number<std::uint64_t>();
  chunk_bytes_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
      std::min(read_bytes, write_bytes), chunk_bytes_, 256 * base::kibibyte));
}

void SftpConnection::write_packet(SftpType type, std::uint32_t id, base::Bytes fields,
                                  const base::Cancellation& cancellation) {
  base::Buffer packet(fields.size() + 9);
  put_sftp_field(packet, static_cast<std::uint32_t>(fields.size() + type_and_id_bytes));
  base::put(packet, static_cast<std::uint8_t>(type));
  put_sftp_field(packet, id);
  packet.append(fields);
  const std::lock_guard lock(write_mutex_);
  try {
    link_.write(packet.bytes(), cancellation);
  } catch (const base::Error&) {
    fail({base::ErrorKind::unreachable, "another request was interrupted while it was being sent"});
    throw;
  }
}

std::uint32_t SftpConnection::read_packet(SftpReply& reply,
                                          const base::Cancellation& cancellation) {
  std::array<std::byte, 4 + type_and_id_bytes> header{};
  link_.read(header, cancellation);
  SftpFields fields(header);
  const auto length = fields.number();
  if (length < type_and_id_bytes || length > largest_sftp_packet_bytes) throw_bad_sftp_packet();
  reply = {SftpType{fields.number<std::uint8_t>()}};
  link_.read(reply.payload.extend(length - type_and_id_bytes), cancellation);
  return fields.number();
}

std::future<SftpReply> SftpConnection::send(SftpType type, base::Bytes fields,
                                            const base::Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  if (failure_) throw base::Error(*failure_);
  const auto id = ++next_id_;
  auto reply = pending_[id].get_future();
  lock.unlock();
  has_work_.notify_one();
  write_packet(type, id, fields, cancellation);
  return reply;
}

// An idle connection is silent, so the timeout runs only while a reply is due.
void SftpConnection::receive_replies() try {
  while (true) {
    std::unique_lock lock(mutex_);
    has_work_.wait(lock, [&] { return !pending_.empty() || failure_; });
    if (failure_) return;
    lock.unlock();
    SftpReply reply;
    const auto id = read_packet(reply, stop_);
    ++reply_count_;
    lock.lock();
    auto request = pending_.extract(id);
    lock.unlock();
    if (!request) throw_bad_sftp_packet();
    request.mapped().set_value(std::move(reply));
  }
} catch (const std::exception& error) {
  fail(base::as_error(error));
}

void SftpConnection::fail(const base::Error& error) {
  const std::lock_guard lock(mutex_);
  if (failure_) return;
  failure_ = error;
  pending_.clear();
  stop_.request();
  has_work_.notify_one();
  // This ends a write that waits for room.
  ::shutdown(channel_->socket(), SHUT_RDWR);
}

SftpReply SftpConnection::wait(std::future<SftpReply> reply, const Attempt& attempt) {
  constexpr std::chrono::milliseconds period(50);
  auto count = reply_count_.load();
  for (std::chrono::milliseconds silence{}; reply.wait_for(period) != std::future_status::ready;) {
    attempt.cancellation.check();
    const auto before = std::exchange(count, reply_count_.load());
    silence = count == before ? silence + period : period;
    // The receiver's timeout closes the connection. A cleanup has a shorter timeout of its own.
    if (attempt.timeout < link_.timeout() && silence > attempt.timeout)
      throw base::Error(base::ErrorKind::unreachable, link_.peer() + " does not answer");
  }
  try {
    return reply.get();
  } catch (const std::future_error&) {
    const std::lock_guard lock(mutex_);
    throw base::Error(failure_.value());
  }
}

SftpSession::Handle::Handle(const SftpSession& session, const SftpReply& reply)
    : session_(session), name_(reply.expect(SftpType::handle).text()) {}

SftpSession::Handle::~Handle() {
  try {
    if (!is_closed_) close();
  } catch (const std::exception&) {
    return;  // The end of a connection closes its handles.
  }
}

std::future<SftpReply> SftpSession::Handle::close() {
  is_closed_ = true;
  return session_.send(SftpType::close, name());
}

}  // namespace barge::transport
