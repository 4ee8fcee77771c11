#include "postgres/client/connect_options.h"

#include <libpq-fe.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/refused.h"

namespace barge::postgres {
namespace {

[[noreturn]] void refuse_options(const std::string& reason) {
  base::throw_refused(
      "the connection string is not valid" + reason,
      "write KEY=VALUE pairs, with quotes around a value that has a space, or a URI "
      "with its special characters percent-encoded; a password is safest in "
      "~/.pgpass");
}

bool is_uri(const std::string& text) {
  return text.starts_with("postgresql://") || text.starts_with("postgres://");
}

// libpq would mistake the rest of an unencoded password for a host, a port or a database name, and
// print it.
bool has_unencoded_password(const std::string& uri) {
  const auto rest = uri.substr(uri.find("//") + 2);
  const auto last_at = rest.rfind('@');
  if (last_at == std::string::npos || rest.find(':') > last_at) return false;
  const auto query = rest.find('?');
  const bool is_in_query = query < last_at && rest.find('=', query) < last_at;
  return !is_in_query && rest.find_first_of("@/") < last_at;
}

void parse_into(ConnectParameters& parameters, const std::string& conninfo) {
  if (is_uri(conninfo) && has_unencoded_password(conninfo)) refuse_options("");
  char* message = nullptr;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(conninfo.c_str(), &message), PQconninfoFree);
  const std::unique_ptr<char, decltype(&PQfreemem)> owner(message, PQfreemem);
  if (!options) {
    const bool may_show = message != nullptr && !is_uri(conninfo) &&
                          ::strcasestr(conninfo.c_str(), "pass") == nullptr &&
                          conninfo.find("://") == std::string::npos;
    refuse_options(may_show ? ": " + std::string(message, std::strcspn(message, "\n")) : "");
  }
  for (const auto* option = options.get(); option->keyword != nullptr; ++option)
    if (option->val != nullptr) parameters[option->keyword] = option->val;
}

}  // namespace

ConnectParameters ConnectOptions::parameters() const {
  ConnectParameters parameters{{"host", host}, {"port", port}, {"user", user}};
  if (conninfo.find('=') != std::string::npos || conninfo.find("://") != std::string::npos) {
    parse_into(parameters, conninfo);
  } else {
    parameters["dbname"] = conninfo;
  }
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  return parameters;
}

}  // namespace barge::postgres
