#include "repository/keys/key.h"

#include <fmt/format.h>
#include <sodium.h>

#include <algorithm>
#include <cctype>

#include "base/binary.h"
#include "base/error.h"
#include "base/text.h"

namespace barge::repository {
namespace {

constexpr std::size_t fingerprint_digits = 32;

std::string to_hex(const KeyBytes& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

bool from_hex(const std::string& text, KeyBytes& bytes) {
  return text.size() == 2 * bytes.size() &&
         ::sodium_hex2bin(bytes.data(), bytes.size(), text.data(), text.size(), nullptr, nullptr,
                          nullptr) == 0;
}

// A password manager, an email or a YAML file may join, wrap, indent or quote the lines of a key.
// So only the field names and the digits count. Joining can also turn the whole key into a comment,
// so comments are read if the key is not found outside them.
std::string significant_letters(std::string_view text) {
  std::string all;
  std::string without_comments;
  for (const auto line : base::split(text, '\n')) {
    const auto start = all.size();
    for (const char letter : line) {
      const auto code = static_cast<unsigned char>(letter == ':' ? '=' : letter);
      if (std::isalnum(code) != 0 || code == '=' || code == '-')
        all += static_cast<char>(std::tolower(code));
    }
    const auto first = line.find_first_not_of(" \t");
    if (first != line.npos && line[first] != '#' && line[first] != ';')
      without_comments += all.substr(start);
  }
  return without_comments.find("barge-key=") != all.npos ? without_comments : all;
}

KeyBytes public_half_of(const KeyBytes& secret) {
  KeyBytes half{};
  ::crypto_scalarmult_base(half.data(), secret.data());
  return half;
}

}  // namespace

Key::Key() {
  if (::sodium_init() < 0) base::throw_failure("cannot start libsodium");
}

Key Key::generate() {
  Key key;
  ::randombytes_buf(key.shared_.data(), key.shared_.size());
  ::crypto_box_keypair(key.public_.data(), key.secret_.emplace().data());
  return key;
}

Key Key::parse(std::string_view text, const std::string& source) {
  const auto refuse_unless = [&](bool is_right, const char* problem, const char* hint) {
    if (!is_right) base::throw_usage(base::quote(source) + problem, hint);
  };
  const auto letters = significant_letters(text);
  const auto field = [&](std::string_view name, std::size_t length) {
    const auto place = letters.rfind(name);
    return place == letters.npos ? "" : letters.substr(place + name.size(), length);
  };
  refuse_unless(letters.find("barge-key") != letters.npos, " is not a key file of barge",
                "'barge init --encrypt' makes one");
  auto version = field("barge-key=", 9);
  version = version.substr(0, version.find_first_not_of("0123456789"));
  refuse_unless(version.empty() || version == "1",
                " is a kind of key that this barge does not know", "upgrade barge");
  Key key;
  const auto read = [&](std::string_view name, KeyBytes& bytes) {
    return from_hex(field(name, 2 * bytes.size()), bytes);
  };
  refuse_unless(version == "1" && read("shared=", key.shared_) && read("public=", key.public_) &&
                    (letters.find("secret=") == letters.npos ||
                     (read("secret=", key.secret_.emplace()) &&
                      public_half_of(*key.secret_) == key.public_)) &&
                    field("check=", fingerprint_digits) == key.fingerprint(""),
                " is damaged", "use another copy of the key");
  return key;
}

std::string Key::text() const {
  return fmt::format("# {}\nbarge-key=1\nshared={}\npublic={}\n{}check={}\n",
                     secret_ ? "The full key of a repository. Without it, its backups are lost."
                             : "A write-only key. It backs up and expires, and cannot restore.",
                     to_hex(shared_), to_hex(public_),
                     secret_ ? "secret=" + to_hex(*secret_) + '\n' : "", fingerprint(""));
}

Key Key::write_only() const {
  Key key;
  key.shared_ = shared_;
  key.public_ = public_;
  return key;
}

void Key::require_content() const {
  if (secret_) return;
  base::throw_usage("a write-only key cannot read the content of backups and WAL",
                    "give the full key with --key-file or --key-command");
}

const KeyBytes& Key::secret_half() const {
  require_content();
  return *secret_;
}

KeyBytes Key::derive(std::string_view purpose, base::Bytes input) const {
  base::Buffer message;
  base::put_string(message, purpose);
  message.append(std::as_bytes(std::span(public_)));
  message.append(input);
  KeyBytes derived{};
  ::crypto_generichash(derived.data(), derived.size(),
                       reinterpret_cast<const unsigned char*>(message.bytes().data()),
                       message.size(), shared_.data(), shared_.size());
  return derived;
}

std::string Key::fingerprint(std::string_view repository_id) const {
  return to_hex(derive("fingerprint", base::as_bytes(repository_id))).substr(0, fingerprint_digits);
}

std::uint64_t Key::hash_seed(std::string_view repository_id) const {
  const auto derived = derive("seed", base::as_bytes(repository_id));
  return base::FieldReader(std::as_bytes(std::span(derived))).get<std::uint64_t>();
}

std::string key_to_field(const std::optional<Key>& key) { return key ? key->text() : ""; }

std::optional<Key> key_from_field(const std::string& field) {
  return field.empty() ? std::nullopt : std::optional(Key::parse(field, "the caller's key"));
}

}  // namespace barge::repository
