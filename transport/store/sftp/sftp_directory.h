#pragma once

#include <span>
#include <string>

#include "transport/store/sftp/sftp_connection.h"

namespace barge::transport {

// The directory of a store on an SFTP server, as one session sees it. Each function sends as many
// requests together as it can, since a round trip costs far more than a request.
class SftpDirectory {
 public:
  SftpDirectory(SftpSession session, std::string root)
      : session_(std::move(session)), root_(std::move(root)) {}

  // These do what the functions of Service say.
  void create() const;
  bool put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
           const std::function<void()>& before_rename) const;
  std::optional<base::Buffer> get(const std::string& name, base::Extent range) const;
  std::optional<base::Time> time_of_receipt(const std::string& name) const;
  // With `tidies`, this also removes the temporary files that runs left behind a day ago or more.
  ListedPage list(const ListRequest& request, bool tidies) const;
  void remove(const std::string& name) const;
  base::Time now() const;
  bool proves_conditional_writes(const std::string& existing) const;
  std::optional<Space> space() const;

 private:
  class Listing;

  std::string path_of(const std::string& name) const;
  // Sends the request for the object. Returns nullopt if the object is missing, and throws if the
  // store's directory is missing.
  std::optional<SftpReply> ask_if_there(SftpType type, const std::string& name,
                                        const auto&... fields) const;
  void require_root(const SftpReply& status_of_root) const;
  SftpReply create_file(const std::string& path) const;
  // Makes the directories from `path.substr(0, from)` down to `path`, and makes them durable.
  void make_directories(const std::string& path, std::size_t from) const;
  void write_durably(SftpSession::Handle& file, const base::SpillBuffer& content) const;
  std::future<SftpReply> open_parent(const std::string& path) const;
  void sync_directories(std::span<const SftpReply> opened) const;
  void read_range(const SftpSession::Handle& file, base::Extent range, base::Buffer& bytes) const;

  SftpSession session_;
  std::string root_;
};

}  // namespace barge::transport
