#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "transport/protocol/link.h"
#include "transport/store/service/service.h"
#include "transport/store/sftp/sftp_packet.h"

namespace barge::transport {

// One login to an SFTP server. Any number of requests can be under way. Thread-safe.
class SftpConnection {
 public:
  SftpConnection(const Host& host, const SshOptions& options,
                 const base::Cancellation& cancellation);
  SftpConnection(const SftpConnection&) = delete;
  ~SftpConnection();

  bool is_lost() const { return stop_.requested(); }
  bool has_extension(const std::string& name) const { return extensions_.contains(name); }
  // OpenSSH serves one request after another. Some servers serve them in parallel.
  bool serves_in_order() const { return has_extension("limits@openssh.com"); }
  // The most that one READ or WRITE may carry.
  std::uint32_t chunk_bytes() const { return chunk_bytes_; }

  // `fields` are those after the request's id.
  std::future<SftpReply> send(SftpType type, base::Bytes fields,
                              const base::Cancellation& cancellation);
  SftpReply wait(std::future<SftpReply> reply, const Attempt& attempt);

 private:
  void greet(const base::Cancellation& cancellation);
  void write_packet(SftpType type, std::uint32_t id, base::Bytes fields,
                    const base::Cancellation& cancellation);
  // Returns the packet's id, which for the first packet is the version.
  std::uint32_t read_packet(SftpReply& reply, const base::Cancellation& cancellation);
  void receive_replies();
  // Fails every request that is under way, and all later ones.
  void fail(const base::Error& error);

  std::shared_ptr<Channel> channel_;
  Link link_;
  std::set<std::string> extensions_;
  // Every server takes this much.
  std::uint32_t chunk_bytes_ = 32 * base::kibibyte;
  std::mutex write_mutex_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::map<std::uint32_t, std::promise<SftpReply>> pending_;
  std::uint32_t next_id_ = 0;
  std::optional<base::Error> failure_;
  std::atomic<std::uint64_t> reply_count_ = 0;
  base::Cancellation stop_;
  std::thread receiver_;
};

// The requests of one attempt. One thread at a time.
class SftpSession {
 public:
  // An open file or directory. It is closed on destruction, without waiting for the server.
  class Handle {
   public:
    // Throws the server's error unless the reply has a handle.
    Handle(const SftpSession& session, const SftpReply& reply);
    Handle(const Handle&) = delete;
    ~Handle();
    std::string_view name() const { return name_; }
    std::future<SftpReply> close();

   private:
    const SftpSession& session_;
    std::string name_;
    bool is_closed_ = false;
  };

  SftpSession(std::shared_ptr<SftpConnection> connection, const Attempt& attempt)
      : connection_(std::move(connection)), attempt_(attempt) {}

  const SftpConnection& connection() const { return *connection_; }

  std::future<SftpReply> send(SftpType type, const auto&... fields) const {
    base::Buffer packet;
    (put_sftp_field(packet, fields), ...);
    return connection_->send(type, packet.bytes(), attempt_.cancellation);
  }
  // Like `send`, but the server finishes this request before it starts any later one.
  std::future<SftpReply> send_first(SftpType type, const auto&... fields) const {
    if (connection_->serves_in_order()) return send(type, fields...);
    std::promise<SftpReply> reply;
    reply.set_value(ask(type, fields...));
    return reply.get_future();
  }
  SftpReply wait(std::future<SftpReply> reply) const {
    return connection_->wait(std::move(reply), attempt_);
  }
  SftpReply ask(SftpType type, const auto&... fields) const { return wait(send(type, fields...)); }

 private:
  std::shared_ptr<SftpConnection> connection_;
  Attempt attempt_;
};

}  // namespace barge::transport
