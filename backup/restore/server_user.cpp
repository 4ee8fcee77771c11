#include "backup/restore/server_user.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "postgres/client/programs.h"

namespace barge::backup {

ServerUser::ServerUser(const std::filesystem::path& data_directory,
                       const base::Cancellation& cancellation)
    : cancellation_(cancellation) {
  const auto status =
      base::status_of(base::open_file(data_directory, O_PATH).get(), data_directory.native());
  id_ = status.st_uid;
  group_ = status.st_gid;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 * base::kibibyte> space{};
  ::getpwuid_r(id_, &entry, space.data(), space.size(), &found);
  if (found == nullptr) return;
  group_ = entry.pw_gid;
  name_ = entry.pw_name;
  home_ = entry.pw_dir;
}

std::vector<std::string> ServerUser::command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> words;
  const bool changes_user = ::geteuid() == 0 && id_ != 0;
  if (changes_user) {
    words = {"setpriv", fmt::format("--reuid={}", id_), fmt::format("--regid={}", group_),
             name_.empty() ? "--clear-groups" : "--init-groups"};
  }
  words.insert(words.end(), {"/bin/sh", "-c", R"(cd / && export "$0" && exec "$@")",
                             changes_user ? "HOME=" + home_ : "HOME"});
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

base::ProgramRun ServerUser::run(const std::vector<std::string>& arguments,
                                 std::chrono::seconds timeout) const {
  return base::run_to_end(command(arguments), "", cancellation_, timeout);
}

// A failure to run the test must not count as "no", which would change the restored settings.
bool ServerUser::passes_test(const char* flag, const std::filesystem::path& path) const {
  if (::geteuid() != 0 || id_ == 0) {
    const int mode = std::string_view(flag) == "-w" ? W_OK : R_OK;
    if (::access(("/" / path).c_str(), mode) == 0) return true;
    base::throw_if_machine_fault("check the access to", path.native());
    return false;
  }
  const auto answer = run({"/bin/sh", "-c", R"(test "$0" "$1"; echo $?)", flag, path});
  if (answer.output == "0\n" || answer.output == "1\n") return answer.output == "0\n";
  base::throw_failure(fmt::format("cannot tell whether the server's user may use {}: {}",
                                  base::quote(path.native()),
                                  postgres::summarize_output(answer.errors)));
}

std::string ServerUser::shell_command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> words;
  if (id_ != ::geteuid())
    words = {"sudo", "-u", base::shell_quote(name_.empty() ? fmt::format("#{}", id_) : name_)};
  for (const auto& argument : arguments) words.push_back(base::shell_quote(argument));
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace barge::backup
