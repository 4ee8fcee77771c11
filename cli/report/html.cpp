#include "cli/report/html.h"

#include "base/text.h"

namespace barge::cli {

Html::Html(std::string_view text) {
  for (const char letter : base::escape(text)) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      markup_ += letter;
    } else {
      markup_ += fmt::format("&#{};", int{letter});
    }
  }
}

}  // namespace barge::cli
