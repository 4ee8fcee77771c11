#include <gmock/gmock.h>

#include <future>

#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/transport/peers.h"

namespace barge::transport {
namespace {

using namespace testing;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

const Handlers::value_type greet{"greet", [](Request& request) {
                                   return Message().add("text",
                                                        "hello " + request.arguments.text("name"));
                                 }};

TEST(Connection, AHandlerCanAskBack) {
  const auto ask_back = [](Request& request) {
    return request.connection.call("greet", Message().add("name", "server"), request.cancellation)
        ->result();
  };
  const ConnectedPair pair({{"ask", ask_back}}, {greet});
  const base::Cancellation cancellation;
  EXPECT_EQ(pair.client->call("ask", {}, cancellation)->result().text("text"), "hello server");
}

TEST(Connection, MoreCallsThanTheOtherEndTakesWaitTheirTurn) {
  const ConnectedPair pair({{"slow", [](Request&) {
                               std::this_thread::sleep_for(200ms);
                               return Message();
                             }}});
  const base::Cancellation cancellation;
  std::vector<std::future<Message>> results(200);
  for (auto& result : results) {
    result = std::async(std::launch::async,
                        [&] { return pair.client->call("slow", {}, cancellation)->result(); });
  }
  for (auto& result : results) result.get();
  EXPECT_FALSE(pair.client->is_lost());
}

TEST(Connection, AFarErrorKeepsItsKindAndHintAndNamesTheHost) {
  const ConnectedPair pair({{"fail", [](Request&) -> Message {
                               throw base::Error(base::ErrorKind::locked, "busy", "wait");
                             }}});
  const base::Cancellation cancellation;
  const auto error = error_of([&] {
    pair.client->call("fail", {}, cancellation)->write(base::as_bytes(noise(9 * base::mebibyte)));
  });
  EXPECT_EQ(std::tuple(error.kind(), std::string(error.what()), error.hint()),
            std::tuple(base::ErrorKind::locked, "db1: busy", "wait"));
  EXPECT_THAT(error_of([&] { pair.client->call("later", {}, cancellation)->result(); }).what(),
              HasSubstr("does not know the request 'later'"));
}

TEST(Connection, AnUnreadCallTakesOneWindowHoldsUpNoOtherAndCanBeWithdrawn) {
  std::atomic<std::size_t> written = 0;
  std::promise<base::ErrorKind> ended;
  const auto flood = [&](Request& request) {
    const auto bytes = noise(base::mebibyte);
    ended.set_value(error_of([&] {
                      for (;; written += bytes.size()) request.call.write(base::as_bytes(bytes));
                    }).kind());
    return Message();
  };
  const ConnectedPair pair({{"flood", flood}, greet});
  const base::Cancellation cancellation;
  auto unread = pair.client->call("flood", {}, cancellation);
  while (written < call_window_bytes) std::this_thread::yield();
  EXPECT_EQ(pair.client->call("greet", {}, cancellation)->result().text("text"), "hello ");
  unread.reset();
  EXPECT_EQ(ended.get_future().get(), base::ErrorKind::cancelled);
  EXPECT_EQ(written, call_window_bytes);
}

TEST(Connection, PingsCarryALongCallPastTheDeadline) {
  const auto dawdle = [](Request& request) {
    request.cancellation.sleep_until(std::chrono::steady_clock::now() + 3s);
    return Message().add_number("done", 1);
  };
  const ConnectedPair pair({{"dawdle", dawdle}}, {}, 2s);
  const base::Cancellation cancellation;
  EXPECT_TRUE(pair.client->call("dawdle", {}, cancellation)->result().is_set("done"));
}

// The far end is the test itself, which writes what it likes.
class RawPeer : public ::testing::Test {
 protected:
  base::Error failure_after(const std::function<void()>& misbehave,
                            std::chrono::seconds timeout = 60s) {
    Connection client(link_over(sockets_.first, "db1", timeout), Connection::Side::client);
    const auto call = client.call("any", {}, cancellation);
    misbehave();
    return error_of([&] { call->result(); });
  }
  void send(FrameType type, std::uint32_t call, std::string_view payload) {
    far->write_frame(type, call, base::as_bytes(payload), cancellation);
  }

  base::Cancellation cancellation;

 private:
  std::pair<base::Descriptor, base::Descriptor> sockets_ = base::socket_pair();

 protected:
  std::optional<Link> far = link_over(std::exchange(sockets_.second, {}), "client");
};

TEST_F(RawPeer, SilenceEndsAtTheDeadline) {
  const auto error = failure_after([] {}, 1s);
  EXPECT_STREQ(error.what(), "db1 has been silent for 1 s");
  EXPECT_EQ(error.kind(), base::ErrorKind::unreachable);
}

TEST_F(RawPeer, AnEndWithoutAResultIsNoSuccess) {
  const auto error = failure_after([&] {
    send(FrameType::end, 1, "");
    far.reset();
  });
  EXPECT_STREQ(error.what(), "lost the connection to db1");
}

TEST_F(RawPeer, AnOversizedFrameIsRefused) {
  EXPECT_THAT(failure_after([&] {
                far->write(base::as_bytes({"\xff\xff\xff\x7f\3\1\0\0\0", 9}), cancellation);
              }).what(),
              HasSubstr("past the limit"));
}

TEST_F(RawPeer, DataBeyondItsCreditIsRefused) {
  const auto flood = [&] {
    for (int i = 0; i < 9; ++i) send(FrameType::data, 1, std::string(base::mebibyte, 'x'));
  };
  EXPECT_THAT(failure_after(flood).what(), HasSubstr("more data than it had credit for"));
}

TEST_F(RawPeer, AMalformedMessageIsRefused) {
  EXPECT_THAT(failure_after([&] { send(FrameType::result, 1, "\xff\xff\xff\xff"); }).what(),
              HasSubstr("db1: the other end broke the protocol"));
}

}  // namespace
}  // namespace barge::transport
