#include "transport/store/sftp/sftp_service.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "transport/store/sftp/sftp_directory.h"

namespace barge::transport {
namespace {

// OpenSSH takes at most 2 MiB in each round trip of a connection, and serves nothing else while it
// syncs a file. So large uploads get connections of their own, which are opened when needed.
class SftpService : public Service {
 public:
  SftpService(const Location& location, const RemoteOptions& options)
      : host_(*location.host),
        root_(location.path),
        options_(options.ssh),
        logins_(options.connections.value_or(4)) {
    while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
    options_.needs_own_connection = options.connections > 1U;
  }

  Traits traits() const override {
    return {.is_redundant = false, .must_prove_conditional_writes = true};
  }
  void create(const Attempt& attempt) override { directory(attempt).create(); }

  PutResult put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
                const Attempt& attempt) override {
    has_written_ = true;
    const bool is_large = content.size() > base::mebibyte && logins_.size() > 1;
    const auto [login, use] = is_large ? choose_for_upload() : std::pair(&logins_.front(), Use());
    return {directory(attempt, *login).put(name, content, if_taken, attempt.before_commit)};
  }

  std::optional<base::Buffer> get(const std::string& name, const std::string& /*version*/,
                                  base::Extent range, const Attempt& attempt) override {
    return directory(attempt).get(name, range);
  }
  std::optional<base::Time> time_of_receipt(const std::string& name,
                                            const Attempt& attempt) override {
    return directory(attempt).time_of_receipt(name);
  }
  ListedPage list(const ListRequest& request, const Attempt& attempt) override {
    return directory(attempt).list(request, has_written_);
  }
  void remove(const std::string& name, const Attempt& attempt) override {
    directory(attempt).remove(name);
  }
  base::Time now(const Attempt& attempt) override { return directory(attempt).now(); }
  bool proves_conditional_writes(const std::string& existing, const Attempt& attempt) override {
    return directory(attempt).proves_conditional_writes(existing);
  }
  std::optional<Space> space(const Attempt& attempt) override { return directory(attempt).space(); }

 private:
  // Each upload holds a copy of its login's Use, so that the copies count the uploads.
  using Use = std::shared_ptr<int>;
  struct Login {
    std::mutex mutex;
    std::shared_ptr<SftpConnection> connection;
    Use use = std::make_shared<int>();
  };

  std::pair<Login*, Use> choose_for_upload() {
    const std::lock_guard lock(mutex_);
    const auto idlest =
        std::ranges::min_element(logins_.begin() + 1, logins_.end(), {},
                                 [](const Login& each) { return each.use.use_count(); });
    return {&*idlest, idlest->use};
  }

  SftpDirectory directory(const Attempt& attempt) { return directory(attempt, logins_.front()); }

  SftpDirectory directory(const Attempt& attempt, Login& login) {
    const std::lock_guard lock(login.mutex);
    if (!login.connection || login.connection->is_lost()) {
      // A cleanup must not wait long for a login.
      base::Cancellation in_time(&attempt.cancellation);
      if (attempt.timeout < options_.timeout) in_time.request_after(attempt.timeout);
      login.connection = std::make_shared<SftpConnection>(host_, options_, in_time);
    }
    return {{login.connection, attempt}, root_};
  }

  Host host_;
  std::string root_;
  SshOptions options_;
  std::mutex mutex_;
  std::vector<Login> logins_;
  std::atomic<bool> has_written_ = false;
};

}  // namespace

std::shared_ptr<Service> make_sftp_service(const Location& location, const RemoteOptions& options) {
  return std::make_shared<SftpService>(location, options);
}

}  // namespace barge::transport
