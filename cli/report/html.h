#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace barge::cli {

// A piece of markup. Any text that becomes a part of it is escaped, so that it stays text in an
// element and in a quoted attribute alike.
class Html {
 public:
  Html() = default;
  // Takes any bytes. Control characters are shown as `barge list` shows them.
  explicit Html(std::string_view text);

  // Only a literal can be markup. Each value is a number, a text or an Html.
  template <std::size_t Length>
  static Html of(const char (&markup)[Length],  // NOLINT(modernize-avoid-c-arrays)
                 const auto&... values) {
    Html html;
    if constexpr (sizeof...(values) == 0) {
      html.markup_ = markup;
    } else {
      html.markup_ = fmt::format(fmt::runtime(markup), argument_of(values)...);
    }
    return html;
  }

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  template <typename Value>
  static auto argument_of(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      return Html(value).markup_;
    }
  }

  std::string markup_;
};

}  // namespace barge::cli
