#include "transport/protocol/message.h"

#include "base/binary.h"
#include "base/text.h"

namespace barge::transport {

void throw_malformed(const std::string& what) {
  throw base::Error(base::ErrorKind::failed, "the other end broke the protocol with " + what);
}

Message Message::decode(base::Bytes bytes) try {
  Message message;
  for (base::FieldReader fields(bytes); !fields.empty();) {
    const auto key = fields.get_string();
    message.add(key, fields.get_string());
  }
  return message;
} catch (const base::Error&) {
  throw_malformed("a field that is longer than its message");
}

base::Buffer Message::encode() const {
  base::Buffer bytes;
  for (const auto& [key, value] : fields_) {
    base::put_string(bytes, key);
    base::put_string(bytes, value);
  }
  return bytes;
}

Message& Message::add(std::string_view key, std::string_view value) {
  fields_.emplace_back(key, value);
  return *this;
}

Message& Message::add_number(std::string_view key, std::uint64_t value) {
  return add(key, std::to_string(value));
}

Message& Message::add_each(std::string_view key, const std::vector<std::string>& values) {
  for (const auto& value : values) add(key, value);
  return *this;
}

std::vector<std::string> Message::each(std::string_view key) const {
  std::vector<std::string> values;
  for (const auto& [name, value] : fields_) {
    if (name == key) values.push_back(value);
  }
  return values;
}

std::string Message::text(std::string_view key) const {
  auto values = each(key);
  return values.empty() ? "" : std::move(values.front());
}

std::uint64_t Message::number(std::string_view key) const {
  const auto digits = text(key);
  const auto value = digits.empty() ? 0 : base::parse_integer<std::uint64_t>(digits);
  if (!value) throw_malformed("a field " + base::quote(key) + " that is not a number");
  return *value;
}

Message Message::of(const base::Error& error) {
  return Message()
      .add_number("kind", static_cast<std::uint64_t>(error.kind()))
      .add("message", error.what())
      .add("hint", error.hint());
}

base::Error Message::as_error(const std::string& peer) const {
  using base::ErrorKind;
  const auto number_sent = number("kind");
  auto kind = number_sent <= static_cast<std::uint64_t>(ErrorKind::unreachable)
                  ? static_cast<ErrorKind>(number_sent)
                  : ErrorKind::failed;
  // Its interruption is a failure here.
  if (kind == ErrorKind::cancelled) kind = ErrorKind::failed;
  return {kind, peer.empty() ? text("message") : peer + ": " + text("message"), text("hint")};
}

}  // namespace barge::transport
