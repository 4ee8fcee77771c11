#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "transport/protocol/call.h"
#include "transport/protocol/link.h"

namespace barge::transport {

class Connection;

// What a handler is given. It runs on a thread of its own, and returns the result or throws.
struct Request {
  Message arguments;
  Call& call;
  // Requested when the other end gives up or is lost.
  base::Cancellation& cancellation;
  // For requests in the other direction.
  Connection& connection;
};

// By method.
using Handlers = std::map<std::string, std::function<Message(Request&)>, std::less<>>;

// Calls in both directions, many at once, over one link. Thread-safe.
//
// Its reading thread never waits for anything but the link, so a slow call holds up no other, and
// silence means that the other end is gone. Destroying it cancels its handlers and waits for them.
class Connection {
 public:
  enum class Side : bool { client, server };

  Connection(Link link, Side side, Handlers handlers = {});
  Connection(const Connection&) = delete;
  ~Connection();

  const std::string& peer() const { return link_.peer(); }
  bool is_lost() const;

  // Letting go of the call before its result cancels it. It must not outlive the connection.
  // While many are open, this waits for one to end.
  std::shared_ptr<Call> call(std::string_view method, Message arguments,
                             const base::Cancellation& cancellation,
                             Call::EventHandler on_event = {});

  // Returns why it ended.
  base::Error wait_until_lost(const base::Cancellation& cancellation);

 private:
  // A request of the other end's.
  struct Answer {
    std::uint32_t id = 0;
    base::Cancellation cancellation;
    std::optional<Call> call;
    std::atomic<bool> done = false;
    std::thread thread;
  };

  Call::Send sender_for(std::uint32_t id);
  void send(FrameType type, std::uint32_t id, base::Bytes payload);
  void read_frames();
  void dispatch(Frame frame);
  void start_answer(std::uint32_t id, Message arguments);
  void answer(Answer& answer, Message arguments);
  void send_pings();

  Link link_;
  Handlers handlers_;
  base::Cancellation closed_;
  std::mutex write_mutex_;

  mutable std::mutex mutex_;
  // A call has ended, or the link is lost.
  std::condition_variable changed_;
  std::optional<base::Error> failure_;
  // The client's are odd, and the server's even.
  std::uint32_t next_id_;
  std::map<std::uint32_t, Call*> calls_;

  // Only the reading thread touches these.
  std::list<Answer> answers_;
  std::thread reader_;
  std::thread pinger_;
};

}  // namespace barge::transport
