#include "cli/archive_io.h"
#include "cli/commands/commands.h"

namespace barge::cli {
namespace {

class Discard : public archive::BatchSink {
 public:
  std::unique_ptr<Job> accept(archive::Batch /*batch*/) override { return nullptr; }
};

Action declare(Options& options) {
  const auto input = std::make_shared<std::string>("-");
  declare_input(options, *input);
  return [input](Invocation& invocation) { verify(*input, invocation); };
}

}  // namespace

void verify(const std::string& input, Invocation& invocation) {
  ArchiveInput archive(input, {}, invocation);
  Discard nowhere;
  invocation.console.start_progress("verifying");
  archive.transfer_to(nowhere);
  invocation.deed = "verified";
}

Command verify_command() {
  return {"verify",
          "Read a whole archive and check it for damage",
          {"barge verify -i main.tar.zst", "age -d -i key main.tar.zst.age | barge verify"},
          declare};
}

}  // namespace barge::cli
