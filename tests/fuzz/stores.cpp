#include "tests/fuzz/targets.h"
#include "transport/http/http_client.h"
#include "transport/store/service/lease.h"
#include "transport/store/sftp/sftp_packet.h"

namespace barge::fuzz {

// What the servers of stores answer. Libraries parse their XML and their JSON.
void stores(std::string_view input) {
  using transport::SftpType;
  transport::SftpReply reply{input.empty() ? SftpType::status : static_cast<SftpType>(input[0])};
  reply.payload.append(input.substr(input.empty() ? 0 : 1));
  accepts("status", [&] { reply.expect(); });
  accepts("attributes", [&] { reply.expect(SftpType::attributes).attributes(); });
  accepts("names", [&] {
    auto fields = reply.expect(SftpType::names);
    for (auto left = fields.number(); left > 0; --left) {
      require(fields.text().size() + fields.text().size() < input.size(),
              "a name is in its packet");
      fields.attributes();
    }
  });

  const std::string text(input);
  tally("date", transport::parse_http_date(text).has_value());
  const auto holder = transport::LeaseHolder::parse(text);
  tally("lease", holder.process > 0);
  require(transport::LeaseHolder::parse(holder.format()).description == holder.description,
          "a lease keeps its holder");
}

}  // namespace barge::fuzz
