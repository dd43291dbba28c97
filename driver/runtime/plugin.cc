#include "driver/runtime/plugin.h"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/utsname.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "cdi/unique_fd.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/runtime/auditor.h"
#include "driver/runtime/event_handler.h"
#include "driver/runtime/flusher.h"

namespace dra_cpu::runtime {
namespace {

std::string KernelRelease() {
  utsname names{};
  uname(&names);
  return names.release;
}

}  // namespace

// Two threads: one talks to the runtime, and the auditor's does the rest of the file work.
class Plugin::Impl {
 public:
  Impl(PluginOptions options, std::shared_ptr<const state::Snapshot> snapshot)
      : options_(std::move(options)),
        table_(std::move(snapshot), ResolveSharedSet(options_.mixed_shared_set, KernelRelease())),
        live_files_(options_.paths.live_files_dir()),
        handler_(options_, table_, live_files_),
        auditor_(table_, live_files_, options_.paths.host_root, [this] { Wake(); }),
        link_(Unsynchronized()),
        auditor_thread_([this](const std::stop_token& stop) { auditor_.Run(stop); }),
        runtime_thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  void Update(std::shared_ptr<const state::Snapshot> snapshot) {
    table_.SetSnapshot(std::move(snapshot));
    Wake();
  }

  absl::Status AwaitConnection(std::chrono::milliseconds timeout) const {
    std::unique_lock lock(link_mutex_);
    if (timeout.count() > 0) link_changed_.wait_for(lock, timeout, [this] { return link_.ok(); });
    return link_;
  }

  Report Describe() const {
    Report report = table_.Describe();
    const std::lock_guard lock(link_mutex_);
    report.connected = link_.ok();
    report.runtime = runtime_;
    report.error = Message(link_);
    return report;
  }

 private:
  void Wake() const { eventfd_write(wake_.get(), 1); }

  void Await(const std::vector<const Session*>& sessions,
             std::optional<Clock::time_point> until) const {
    AwaitSessions(sessions, wake_.get(), until);
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
  }

  absl::Status Unsynchronized() const {
    return ExplainSessionError(options_.paths.nri_socket,
                               absl::UnavailableError("the runtime has not listed its containers"));
  }

  void Run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { Wake(); });
    Backoff backoff(std::chrono::milliseconds(20), std::chrono::seconds(1));
    std::string logged;
    do {
      const absl::Status error = ServeOneSession(stop);
      if (stop.stop_requested()) return;
      const absl::Status explained = ExplainSessionError(options_.paths.nri_socket, error);
      const bool was_connected = SetLink(explained).ok();
      if (was_connected) backoff.Reset();
      if (std::exchange(logged, Message(explained)) != explained.message() || was_connected) {
        spdlog::warn("{}", logged);
      }
    } while (SleepFor(backoff.Next(), stop));
  }

  absl::Status ServeOneSession(const std::stop_token& stop) {
    const std::filesystem::path& socket = options_.paths.nri_socket;
    ASSIGN_OR_RETURN(const auto session, Session::Open(socket, handler_.MainRole()));
    while (!session->synchronized()) {
      if (stop.stop_requested()) return absl::CancelledError();
      Await({session.get()}, std::nullopt);
      RETURN_IF_ERROR(session->Serve());
    }
    Announce(session->runtime());

    Flusher flusher(*session, table_, socket, handler_.FlushRole());
    while (!stop.stop_requested()) {
      RETURN_IF_ERROR(flusher.Step());
      std::vector<const Session*> sessions = flusher.sessions();
      sessions.push_back(session.get());
      Await(sessions, flusher.next_step());
      RETURN_IF_ERROR(session->Serve());
    }
    return absl::CancelledError();
  }

  void Announce(const nri::ConfigureRequest& runtime) {
    const std::string name = runtime.runtime_name() + " " + runtime.runtime_version();
    spdlog::info("connected to {} through NRI", name);
    {
      const std::lock_guard lock(link_mutex_);
      runtime_ = name;
    }
    SetLink(absl::OkStatus()).IgnoreError();  // The error before this has been logged.
  }

  // Returns the previous state.
  absl::Status SetLink(absl::Status link) {
    const std::lock_guard lock(link_mutex_);
    link_changed_.notify_all();
    return std::exchange(link_, std::move(link));
  }

  const PluginOptions options_;
  ContainerTable table_;
  const LiveFiles live_files_;
  EventHandler handler_;
  Auditor auditor_;
  const UniqueFd wake_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};

  mutable std::mutex link_mutex_;
  mutable std::condition_variable link_changed_;
  absl::Status link_;  // OK while synchronized.
  std::string runtime_;

  std::jthread auditor_thread_;
  std::jthread runtime_thread_;
};

Plugin::Plugin(PluginOptions options, std::shared_ptr<const state::Snapshot> snapshot)
    : impl_(std::make_unique<Impl>(std::move(options), std::move(snapshot))) {}

Plugin::~Plugin() = default;

void Plugin::Update(std::shared_ptr<const state::Snapshot> snapshot) {
  impl_->Update(std::move(snapshot));
}

bool Plugin::connected() const { return impl_->AwaitConnection({}).ok(); }

absl::Status Plugin::AwaitConnection(std::chrono::milliseconds timeout) {
  return impl_->AwaitConnection(timeout);
}

Report Plugin::Describe() const { return impl_->Describe(); }

}  // namespace dra_cpu::runtime
