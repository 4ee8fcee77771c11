#include "archive/copy/copy_end.h"

#include <unistd.h>

#include "archive/copy/change_encoder.h"
#include "archive/copy/changes.h"
#include "archive/copy/chunks.h"
#include "archive/copy/whereabouts.h"
#include "archive/tree/tree_reader.h"
#include "archive/tree/tree_writer.h"
#include "engine/context.h"
#include "engine/pipeline.h"
#include "transport/protocol/remote_events.h"

namespace barge::archive {
namespace {

using transport::Access;

// Passes on only warnings, because the source reports the progress and the file names.
class WarningsOnly : public base::Events {
 public:
  explicit WarningsOnly(base::Events& events) : events_(events) {}

  void warn(const std::string& message, const std::string& hint) override {
    events_.warn(message, hint);
  }

 private:
  base::Events& events_;
};

engine::Context context_of(const CopyEnd& end, base::Events& events) {
  return {events, end.cancellation, engine::plan_jobs(end.options.jobs),
          end.options.most_bytes_per_second};
}

// In a sandbox, the engine must use the very directory that was checked, even if a component of its
// path is replaced in the meantime.
std::string path_for_engine(const CopyEnd& end, const base::Descriptor& directory) {
  return end.sandbox.is_confined() ? base::path_of_descriptor(directory.get()) : end.path;
}

ReadOptions read_options(const CopyEnd& end, const base::Descriptor& directory) {
  return {.directory = path_for_engine(end, directory),
          .paths = {"."},
          .exclusions = {end.options.exclusions},
          // Both ends of a delta copy read their trees, and they may run in one process.
          .readers = end.options.delta ? 2U : 1U};
}

// Calls `work` once the source has passed the policy's checks.
void read_source(const CopyEnd& end,
                 const std::function<void(TreeReader&, const engine::Context&)>& work) {
  if (end.options.dereference && end.sandbox.is_confined()) {
    base::throw_failure("cannot follow symlinks, which could lead out of --root");
  }
  const auto directory = end.sandbox.open_directory(end.path);
  auto options = read_options(end, directory);
  options.dereference = end.options.dereference;
  const auto policy = end.make_policy(options, end.options.allow_running, end.events);
  policy->enter_directory(directory.get(), end.path);
  options.policy = policy.get();
  auto context = context_of(end, end.events);
  TreeReader reader(std::move(options), context);
  context.jobs = reader.jobs();
  work(reader, context);
}

// Applies the source's policy to the destination. The policy's refusal to read a running cluster
// becomes a refusal to write into one.
class DestinationPolicy : public ReadPolicy {
 public:
  DestinationPolicy(const CopyEnd& end, const base::Descriptor& directory) : end_(end) {
    guard([&] { policy_ = end.make_policy(read_options(end, directory), false, silence_); });
  }

  void enter_directory(int directory, const std::string& path) override {
    guard([&] { policy_->enter_directory(directory, path); });
  }

 private:
  void guard(const std::function<void()>& work) const try {
    work();
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::usage) throw;
    throw base::Error(
        error.kind(),
        "cannot write into " + base::quote(end_.path) + ": PostgreSQL is running there",
        "stop that server first");
  }

  const CopyEnd& end_;
  base::Events silence_;
  std::unique_ptr<ReadPolicy> policy_;
};

void send_signatures(const CopyEnd& end, const base::Descriptor& directory,
                     base::Output& signatures) {
  base::Events silence;
  DestinationPolicy policy(end, directory);
  auto options = read_options(end, directory);
  options.policy = &policy;
  auto context = context_of(end, silence);
  TreeReader reader(std::move(options), context);
  context.jobs = reader.jobs();
  SignatureWriter writer(signatures, end.options.seed);
  transfer(reader, writer, context);
}

void send_changes(const CopyEnd& end, BatchSource& source, const engine::Context& context,
                  base::Input& signatures, base::Output& changes) {
  SignatureReader theirs(signatures);
  ChangeEncoder encoder(theirs, changes,
                        {end.options.seed, end.options.remove_extra, end.options.dry_run},
                        end.events);
  transfer(source, encoder, context);
}

// Creates the destination, and hands `work` a writer for it.
void write_destination(const CopyEnd& end, const engine::Context& context,
                       const std::function<void(TreeWriter&)>& work) {
  const auto& options = end.options;
  const auto directory = end.sandbox.open_directory(end.path, transport::Missing::create);
  DestinationPolicy policy(end, directory);
  TreeWriter writer(
      {path_for_engine(end, directory), options.overwrite || options.delta,
       options.ignore_permissions, options.ignore_owners, options.numeric_owners, options.delta,
       [&](int existing, const std::string& path) { policy.enter_directory(existing, path); }},
      context);
  work(writer);
}

void write_changes(const CopyEnd& end, base::Input& changes) {
  base::BufferedInput input(changes);
  if (end.options.dry_run) {
    if (PackedChunk::read(input)) base::throw_damaged("the source sent changes during a dry run");
    return;
  }
  if (input.at_end()) base::throw_damaged("it is cut short");
  WarningsOnly warnings(end.events);
  auto context = context_of(end, warnings);
  context.most_bytes_per_second = 0;
  ChangeDecoder decoder(input,
                        !end.options.delta         ? Change::replace
                        : end.options.remove_extra ? Change::remove
                                                   : Change::patch,
                        !end.sandbox.is_confined() || ::geteuid() != 0);
  write_destination(end, context, [&](TreeWriter& writer) { transfer(decoder, writer, context); });
}

// A copy has no archive that a user could inspect, so damage is reported as bad data from the peer.
void report_damage_as_malformed(const std::function<void()>& work) {
  try {
    work();
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    transport::throw_malformed(std::string("bad data: ") + error.what());
  }
}

void check_access_to_write(const CopyEnd& end, Access access) {
  const auto name = base::quote(end.path);
  transport::require_access(access, Access::append_only, "write into " + name);
  // Even a copy that replaces no file would change the modes of directories.
  if (end.sandbox.find_directory(end.path))
    transport::require_access(access, Access::full, "change " + name + ", which exists");
  if (end.options.overwrite || end.options.delta)
    transport::require_access(access, Access::full, "replace anything in " + name);
}

}  // namespace

void CopyEnd::send(base::Input& signatures, base::Output& changes) const {
  report_damage_as_malformed([&] {
    read_source(*this, [&](TreeReader& reader, const engine::Context& context) {
      send_changes(*this, reader, context, signatures, changes);
    });
  });
}

void CopyEnd::send(BatchSource& source, base::Input& signatures, base::Output& changes) const {
  send_changes(*this, source, context_of(*this, events), signatures, changes);
}

void CopyEnd::receive(BatchSource& source) const {
  const auto context = context_of(*this, events);
  write_destination(*this, context, [&](TreeWriter& writer) { transfer(source, writer, context); });
}

void CopyEnd::receive(base::Input& changes, base::Output& signatures) const {
  const auto existing = sandbox.find_directory(path);
  engine::run_side_by_side(
      cancellation,
      [&] {
        if (existing && options.delta) send_signatures(*this, existing, signatures);
        end_chunks(signatures);
      },
      [&] { report_damage_as_malformed([&] { write_changes(*this, changes); }); });
}

void CopyEnd::copy_directly_to(const CopyEnd& destination) const {
  read_source(*this, [&](TreeReader& reader, const engine::Context& context) {
    write_destination(destination, context,
                      [&](TreeWriter& writer) { transfer(reader, writer, context); });
  });
}

void serve_trees(transport::Handlers& handlers, const transport::Sandbox& sandbox, Access access,
                 const PolicyMaker& make_policy) {
  const auto end_for = [=](transport::Request& request, base::Events& events) {
    return CopyEnd{request.arguments.text("path"),
                   base::from_record<CopyOptions>(request.arguments),
                   make_policy,
                   events,
                   request.cancellation,
                   sandbox};
  };
  handlers["tree.locate"] = [=](transport::Request& request) {
    return find_whereabouts(request.arguments.text("path"), sandbox);
  };
  handlers["tree.send"] = [=](transport::Request& request) {
    transport::EventSender events(request.call, request.arguments.is_set("verbose"));
    end_for(request, events).send(request.call, request.call);
    events.send_progress();
    return transport::Message();
  };
  handlers["tree.receive"] = [=](transport::Request& request) {
    transport::EventSender events(request.call, false);
    const auto end = end_for(request, events);
    check_access_to_write(end, access);
    end.receive(request.call, request.call);
    return transport::Message();
  };
}

}  // namespace barge::archive
