#include "transport/store/sftp/sftp_directory.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "base/file.h"

namespace barge::transport {
namespace {

constexpr std::uint32_t for_reading = 0x01;
// WRITE, CREAT and EXCL.
constexpr std::uint32_t as_new_file = 0x02 | 0x08 | 0x20;
constexpr std::uint32_t no_attributes = 0;
constexpr std::string_view fsync_extension = "fsync@openssh.com";
constexpr std::uint64_t most_unanswered_read_bytes = 8 * base::mebibyte;

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/');
  return slash == path.npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

}  // namespace

std::string SftpDirectory::path_of(const std::string& name) const {
  return root_ + (root_.ends_with('/') ? "" : "/") + name;
}

void SftpDirectory::require_root(const SftpReply& status_of_root) const {
  if (status_of_root.has_status(SftpStatus::no_such_file)) {
    base::throw_usage("there is no such directory",
                      "check the path, in which /~/ is the home directory, or run 'barge init'");
  }
  status_of_root.expect(SftpType::attributes);
}

std::optional<SftpReply> SftpDirectory::ask_if_there(SftpType type, const std::string& name,
                                                     const auto&... fields) const {
  auto asked = session_.send(type, path_of(name), fields...);
  auto root = session_.send(SftpType::stat, root_);
  auto reply = session_.wait(std::move(asked));
  if (!reply.has_status(SftpStatus::no_such_file)) return reply;
  require_root(session_.wait(std::move(root)));
  return std::nullopt;
}

std::future<SftpReply> SftpDirectory::open_parent(const std::string& path) const {
  return session_.send(SftpType::open, parent_of(path), for_reading, no_attributes);
}

// Not every server can open a directory as a file, or sync anything. OpenSSH reports EINVAL and
// EBADF, which some file systems give for a directory, as statuses other than `failure`.
void SftpDirectory::sync_directories(std::span<const SftpReply> opened) const {
  std::vector<std::future<SftpReply>> replies;
  for (const auto& each : opened) {
    if (each.type != SftpType::handle) continue;
    const SftpSession::Handle directory(session_, each);
    if (session_.connection().has_extension(std::string(fsync_extension)))
      replies.push_back(session_.send_first(SftpType::extended, fsync_extension, directory.name()));
  }
  for (auto& each : replies)
    if (const auto reply = session_.wait(std::move(each)); reply.has_status(SftpStatus::failure))
      reply.expect();
}

// Another run may be making the same directories, so only the result counts.
void SftpDirectory::make_directories(const std::string& path, std::size_t from) const {
  std::vector<std::pair<std::future<SftpReply>, std::future<SftpReply>>> steps;
  for (auto end = from; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    auto making =
        session_.send_first(SftpType::make_directory, path.substr(0, end), SftpMode{0700});
    steps.emplace_back(std::move(making), open_parent(path.substr(0, end)));
  }
  const bool exists = session_.ask(SftpType::stat, path).type == SftpType::attributes;
  std::vector<SftpReply> parents;
  for (auto& [making, parent] : steps) parents.push_back(session_.wait(std::move(parent)));
  sync_directories(parents);
  if (exists) return;
  if (from > 0) require_root(session_.ask(SftpType::stat, root_));
  if (!steps.empty()) session_.wait(std::move(steps.back().first)).expect();
}

void SftpDirectory::create() const {
  if (session_.ask(SftpType::stat, root_).type != SftpType::attributes) make_directories(root_, 0);
}

SftpReply SftpDirectory::create_file(const std::string& path) const {
  const auto open = [&] { return session_.ask(SftpType::open, path, as_new_file, SftpMode{0600}); };
  auto reply = open();
  if (!reply.has_status(SftpStatus::no_such_file)) return reply;
  make_directories(parent_of(path), root_.size());
  return open();
}

void SftpDirectory::write_durably(SftpSession::Handle& file,
                                  const base::SpillBuffer& content) const {
  std::deque<std::future<SftpReply>> replies;
  const auto collect = [&](std::size_t most_left) {
    for (; replies.size() > most_left; replies.pop_front())
      session_.wait(std::move(replies.front())).expect();
  };
  const auto& connection = session_.connection();
  content.for_each_slice(connection.chunk_bytes(), [&](base::Bytes slice, std::uint64_t offset) {
    collect(16 * base::mebibyte / connection.chunk_bytes());
    replies.push_back(session_.send(SftpType::write, file.name(), offset, base::as_text(slice)));
  });
  if (!connection.serves_in_order()) collect(0);
  if (connection.has_extension(std::string(fsync_extension)))
    replies.push_back(session_.send_first(SftpType::extended, fsync_extension, file.name()));
  replies.push_back(file.close());
  collect(0);
}

// A plain RENAME keeps a file that has the new name. It reports that as it reports any failure.
bool SftpDirectory::put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
                        const std::function<void()>& before_rename) const {
  const auto path = path_of(name);
  const auto temporary = parent_of(path) + '/' + base::temporary_name();
  SftpSession::Handle file(session_, create_file(temporary));
  const std::string replacing = "posix-rename@openssh.com";
  try {
    auto directory = open_parent(path);
    write_durably(file, content);
    if (before_rename) before_rename();
    auto renaming = if_taken == IfTaken::replace && session_.connection().has_extension(replacing)
                        ? session_.send_first(SftpType::extended, replacing, temporary, path)
                        : session_.send_first(SftpType::rename, temporary, path);
    // The object of another writer must be durable too before this call returns.
    sync_directories(std::array{session_.wait(std::move(directory))});
    const auto renamed = session_.wait(std::move(renaming));
    if (renamed.has_status(SftpStatus::ok)) return true;
    if (if_taken == IfTaken::replace ||
        session_.ask(SftpType::stat, path).type != SftpType::attributes)
      renamed.expect();
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::failed) session_.ask(SftpType::remove, temporary);
    if (error.kind() == base::ErrorKind::cancelled) session_.send(SftpType::remove, temporary);
    throw;
  }
  session_.ask(SftpType::remove, temporary);
  return false;
}

// The size is asked for together with the first reads. A server may answer a read with fewer bytes
// than were asked for, and the reads then start again where that answer ends.
void SftpDirectory::read_range(const SftpSession::Handle& file, base::Extent range,
                               base::Buffer& bytes) const {
  const std::uint64_t chunk_bytes = session_.connection().chunk_bytes();
  auto status = session_.send(SftpType::fstat, file.name());
  std::deque<std::pair<std::future<SftpReply>, std::uint64_t>> reads;
  auto end = range.end();
  auto asked_to = range.offset;
  for (auto position = range.offset; position < end; position = range.offset + bytes.size()) {
    if (reads.empty()) asked_to = position;
    const auto window_bytes = status.valid() && range.length > most_unanswered_read_bytes
                                  ? base::mebibyte
                                  : most_unanswered_read_bytes;
    while (asked_to < std::min(end, position + window_bytes)) {
      const auto length = std::min(chunk_bytes, end - asked_to);
      reads.emplace_back(
          session_.send(SftpType::read, file.name(), asked_to, static_cast<std::uint32_t>(length)),
          length);
      asked_to += length;
    }
    if (status.valid()) {
      const auto size =
          session_.wait(std::exchange(status, {})).expect(SftpType::attributes).attributes().bytes;
      if (size) bytes.reserve(std::max(end = std::min(end, *size), position) - position);
      if (position >= end) return;
    }
    auto [read, length] = std::move(reads.front());
    reads.pop_front();
    const auto reply = session_.wait(std::move(read));
    if (reply.has_status(SftpStatus::end_of_file)) return;
    const auto data = reply.expect(SftpType::data).text();
    if (data.empty() || data.size() > length) throw_bad_sftp_packet();
    bytes.append(data);
    if (data.size() < length) reads.clear();
  }
}

std::optional<base::Buffer> SftpDirectory::get(const std::string& name, base::Extent range) const {
  const auto opened = ask_if_there(SftpType::open, name, for_reading, no_attributes);
  if (!opened) return std::nullopt;
  const SftpSession::Handle file(session_, *opened);
  base::Buffer bytes;
  if (range.length > 0) read_range(file, range, bytes);
  return bytes;
}

std::optional<base::Time> SftpDirectory::time_of_receipt(const std::string& name) const {
  const auto status = ask_if_there(SftpType::stat, name);
  return status ? status->expect(SftpType::attributes).attributes().modified : std::nullopt;
}

void SftpDirectory::remove(const std::string& name) const {
  auto directory = open_parent(path_of(name));
  const auto removed = ask_if_there(SftpType::remove, name);
  sync_directories(std::array{session_.wait(std::move(directory))});
  if (removed) removed->expect();
}

// SFTP has no request for the time, but a new file has it.
base::Time SftpDirectory::now() const {
  const auto path = path_of(base::temporary_name());
  SftpSession::Handle file(session_, create_file(path));
  const auto status = session_.ask(SftpType::fstat, file.name());
  file.close();
  session_.ask(SftpType::remove, path);
  return status.expect(SftpType::attributes).attributes().modified.value_or(base::now());
}

// OpenSSH renames by making a hard link. On a file system without hard links, it looks for the new
// name first and renames afterwards, so two clients can both win. Nothing is known of a server that
// cannot link at all.
bool SftpDirectory::proves_conditional_writes(const std::string& existing) const {
  const std::string linking = "hardlink@openssh.com";
  if (!session_.connection().has_extension(linking)) return false;
  const auto path = path_of(base::temporary_name());
  auto linked = session_.send_first(SftpType::extended, linking, path_of(existing), path);
  auto renamed = session_.send_first(SftpType::rename, path, path_of(existing));
  session_.ask(SftpType::remove, path);
  return session_.wait(std::move(linked)).has_status(SftpStatus::ok) &&
         session_.wait(std::move(renamed)).has_status(SftpStatus::failure);
}

std::optional<Space> SftpDirectory::space() const {
  const std::string measuring = "statvfs@openssh.com";
  if (!session_.connection().has_extension(measuring)) return std::nullopt;
  const auto reply = session_.ask(SftpType::extended, measuring, root_);
  if (reply.type != SftpType::extended_reply) return std::nullopt;
  auto fields = reply.expect(SftpType::extended_reply);
  const auto next = [&] { return fields.number<std::uint64_t>(); };
  next();
  const auto block_bytes = next();
  const auto total_bytes = next() * block_bytes;
  next();
  const Space found{total_bytes, next() * block_bytes};
  return total_bytes == 0 ? std::nullopt : std::optional(found);
}

}  // namespace barge::transport
