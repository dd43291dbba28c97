#include "tests/fake_runtime/fake_runtime.h"

#include <sys/socket.h>

#include <atomic>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include "tests/fake_runtime/cri_server.h"
#include "tests/fake_runtime/graceful_stops.h"
#include "tests/fake_runtime/plugin_peer.h"
#include "tests/fake_runtime/stored_container.h"
#include "tests/support/listener.h"

namespace dra_cpu::testing {

using State = StoredContainer::State;
using Updates = google::protobuf::RepeatedPtrField<nri::ContainerUpdate>;

// Methods that are not about listening need `mutex` held: it is containerd's node-wide NRI lock.
class FakeRuntime::Impl {
 public:
  struct Registered {
    std::string name;
    int events = 0;
    std::shared_ptr<PluginPeer> peer;
  };

  explicit Impl(FakeRuntimeOptions given) : options(std::move(given)) {}

  void Listen() {
    std::filesystem::create_directories(options.socket.parent_path());
    if (!options.cri_socket.empty()) {
      cri_.emplace(options.cri_socket,
                   CriServer::Callbacks{std::bind_front(&Impl::Listed, this),
                                        std::bind_front(&Impl::CriUpdate, this)});
    }
    listener_ = ListenAt(options.socket, 16);
    acceptor_ = std::jthread([this] { Accept(); });
  }

  void Shutdown() {
    if (!acceptor_.joinable()) return;
    stops.EndAll();
    cri_.reset();
    unlink(options.socket.c_str());
    shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    listener_ = UniqueFd();
    const std::vector<std::shared_ptr<PluginPeer>> peers = std::exchange(peers_, {});
    const std::lock_guard lock(mutex);
    for (const auto& peer : peers) peer->Close();
    plugins.clear();
  }

  // Sends an event to each subscriber, and returns their replies.
  template <typename Reply>
  std::vector<Reply> Call(nri::Event event, const std::string& method,
                          const google::protobuf::MessageLite& request) {
    std::vector<Reply> replies;
    for (const Registered& plugin : plugins) {
      if (drop_events || (plugin.events & 1 << (event - 1)) == 0) continue;
      if (const auto payload = plugin.peer->Call(method, request)) {
        if (!replies.emplace_back().ParseFromString(*payload)) Violation("a malformed reply");
      }
    }
    return replies;
  }

  void Notify(nri::Event event, const std::string& method, const nri::EventRequest& request) {
    nri::StateChangeEvent change;
    change.set_event(event);
    *change.mutable_pod() = request.pod();
    *change.mutable_container() = request.container();
    if (!options.named_events) {
      Call<nri::ContainerUpdates>(event, "StateChange", change);
    } else {
      Call<nri::ContainerUpdates>(event, method, request);
    }
  }

  nri::EventRequest About(const std::string& id) const {
    nri::EventRequest request;
    *request.mutable_pod() = PodMessage(containers.at(id).pod());
    *request.mutable_container() = containers.at(id).ToMessage();
    return request;
  }

  // Returns false, having applied nothing, for a list that containerd would refuse.
  bool Apply(const Updates& updates, const std::string& being_created = "") {
    std::set<std::string> named = {being_created};
    for (const nri::ContainerUpdate& update : updates) {
      if (named.insert(update.container_id()).second) continue;
      Violation("container " + update.container_id() + " is set twice in one event");
      return false;
    }
    for (const nri::ContainerUpdate& update : updates) {
      const nri::LinuxCpu& cpu = update.linux().resources().cpu();
      if (cpu.cpus().empty()) Violation("an empty cpuset for " + update.container_id());
      if (options.locks == Locks::kCriO) stops.Stall(update.container_id());
      const auto found = containers.find(update.container_id());
      if (found != containers.end()) found->second.Update(cpu);
    }
    return true;
  }

  void Stop(const std::string& id) {
    if (containers.at(id).state() == State::kStopped) return;
    containers.at(id).set_state(State::kStopped);
    for (const auto& reply :
         Call<nri::ContainerUpdates>(nri::STOP_CONTAINER, "StopContainer", About(id))) {
      Apply(reply.update());
    }
  }

  // UpdateContainerResources. A plugin's update for the same container wins.
  void UpdateResources(const std::string& id, const nri::LinuxCpu& asked) {
    nri::EventRequest request = About(id);
    *request.mutable_linux_resources()->mutable_cpu() = asked;
    const auto replies =
        Call<nri::ContainerUpdates>(nri::UPDATE_CONTAINER, "UpdateContainer", request);
    containers.at(id).Apply(asked);
    for (const nri::ContainerUpdates& reply : replies) Apply(reply.update());
    Notify(nri::POST_UPDATE_CONTAINER, "PostUpdateContainer", About(id));
  }

  void Violation(std::string text) {
    const std::lock_guard lock(violations_mutex);
    violations.push_back(std::move(text));
  }

  const FakeRuntimeOptions options;
  std::mutex mutex;
  std::map<std::string, StoredContainer> containers;
  std::vector<Registered> plugins;
  bool drop_events = false;
  int synchronizations = 0;
  GracefulStops stops;
  std::atomic<bool> cri_updates_hang = false;
  std::mutex violations_mutex;
  std::vector<std::string> violations;

 private:
  void Accept() {
    while (true) {
      UniqueFd socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket.valid()) return;
      peers_.push_back(std::make_shared<PluginPeer>(std::move(socket), options.request_timeout,
                                                    std::bind_front(&Impl::Violation, this)));
      Handshake(peers_.back());
      std::erase_if(peers_, [](const auto& peer) { return peer.use_count() == 1; });
    }
  }

  void Handshake(const std::shared_ptr<PluginPeer>& peer) {
    const auto registration = peer->AwaitRegistration();
    if (!registration) return;
    if (registration->plugin_idx().size() != 2) Violation("an index that is not two digits");
    nri::ConfigureRequest configure;
    configure.set_runtime_name("fake");
    configure.set_runtime_version("v1");
    const auto payload = peer->Call("Configure", configure);
    nri::ConfigureResponse configured;
    if (!payload || !configured.ParseFromString(*payload)) return;
    if (configured.events() <= 0 || configured.events() > 0x7FF) Violation("a bad event mask");

    const std::lock_guard lock(mutex);
    stops.Stall();
    std::erase_if(plugins, [](const Registered& plugin) { return plugin.peer->closed(); });
    if (!Synchronize(*peer)) return;
    plugins.push_back({registration->plugin_name(), configured.events(), peer});
    ++synchronizations;
  }

  // Containers come before their pods, since the two lists are split independently.
  std::vector<nri::SynchronizeRequest> SynchronizeParts() const {
    std::vector<nri::SynchronizeRequest> parts(1);
    std::map<std::string, FakePod> pods;
    for (const auto& [id, container] : containers) {
      pods[container.pod().uid] = container.pod();
      if (container.state() == State::kCreating || container.state() == State::kStopped) continue;
      if (std::cmp_equal(parts.back().containers_size(), options.containers_per_synchronize)) {
        parts.back().set_more(true);
        parts.emplace_back();
      }
      *parts.back().add_containers() = container.ToMessage();
    }
    for (const auto& [uid, pod] : pods) *parts.back().add_pods() = PodMessage(pod);
    return parts;
  }

  bool Synchronize(PluginPeer& peer) {
    for (const nri::SynchronizeRequest& part : SynchronizeParts()) {
      const auto payload = peer.Call("Synchronize", part);
      nri::SynchronizeResponse reply;
      if (!payload || !reply.ParseFromString(*payload)) return false;
      if (reply.more() != part.more() || (part.more() && !reply.update().empty())) {
        Violation("a wrong reply to part of a Synchronize");
      }
      Apply(reply.update());
    }
    return true;
  }

  std::vector<nri::EventRequest> Listed() {
    const std::lock_guard lock(mutex);
    std::vector<nri::EventRequest> listed;
    for (const auto& [id, container] : containers) {
      if (container.state() != State::kCreating && container.state() != State::kStopped) {
        listed.push_back(About(id));
      }
    }
    return listed;
  }

  absl::Status CriUpdate(const std::string& id, const nri::LinuxCpu& changes,
                         const std::function<bool()>& cancelled) {
    while (cri_updates_hang || (options.locks == Locks::kCriO && stops.Has(id))) {
      if (cancelled()) return absl::CancelledError();
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    const std::lock_guard lock(mutex);
    const auto found = containers.find(id);
    if (found == containers.end()) return absl::NotFoundError("no such container");
    if (!found->second.CountUpdate()) return {options.update_error, "runc failed"};
    UpdateResources(id, changes);
    return absl::OkStatus();
  }

  std::optional<CriServer> cri_;
  UniqueFd listener_;
  std::vector<std::shared_ptr<PluginPeer>> peers_;  // The acceptor's, while it runs.
  std::jthread acceptor_;
};

FakeRuntime::FakeRuntime(FakeRuntimeOptions options)
    : impl_(std::make_unique<Impl>(std::move(options))) {
  Listen();
}

FakeRuntime::~FakeRuntime() { Shutdown(); }

void FakeRuntime::Listen() { impl_->Listen(); }

void FakeRuntime::Shutdown() { impl_->Shutdown(); }

void FakeRuntime::Restart() {
  Shutdown();
  Listen();
}

absl::Status FakeRuntime::Run(const FakeContainer& container) {
  absl::Status status = Create(container);
  if (status.ok()) Start(container.id);
  return status;
}

absl::Status FakeRuntime::Create(const FakeContainer& container) {
  absl::Status status = BeginCreate(container);
  if (status.ok()) FinishCreate(container.id);
  return status;
}

void FakeRuntime::Start(const std::string& id) {
  BeginStart(id);
  FinishStart(id);
}

absl::Status FakeRuntime::BeginCreate(const FakeContainer& container) {
  const std::lock_guard lock(impl_->mutex);
  const std::string& id = container.id;
  if (!impl_->containers.try_emplace(id, container, impl_->options).second) {
    return absl::AlreadyExistsError("there is already a container " + id);
  }
  const auto replies = impl_->Call<nri::CreateContainerResponse>(
      nri::CREATE_CONTAINER, "CreateContainer", impl_->About(id));
  if (replies.size() > 1) impl_->Violation("two plugins set the cpuset of " + id);
  for (const nri::CreateContainerResponse& reply : replies) {
    if (container.pod.runtime_handler.empty() &&
        reply.adjust().linux().resources().cpu().cpus().empty()) {
      impl_->Violation("an empty cpuset for " + id);
    }
    if (replies.size() > 1 || !impl_->Apply(reply.update(), id)) {
      impl_->containers.erase(id);
      return absl::AbortedError("the plugins' replies conflict");
    }
    impl_->containers.at(id).Adjust(reply.adjust());
  }
  return absl::OkStatus();
}

void FakeRuntime::FinishCreate(const std::string& id) {
  const std::lock_guard lock(impl_->mutex);
  impl_->containers.at(id).set_state(State::kCreated);
  impl_->Notify(nri::POST_CREATE_CONTAINER, "PostCreateContainer", impl_->About(id));
}

void FakeRuntime::BeginStart(const std::string& id) {
  const std::lock_guard lock(impl_->mutex);
  impl_->containers.at(id).set_state(State::kStarting);
}

void FakeRuntime::FinishStart(const std::string& id) {
  std::unique_lock lock(impl_->mutex);
  StoredContainer& container = impl_->containers.at(id);
  impl_->Notify(nri::START_CONTAINER, "StartContainer", impl_->About(id));
  lock.unlock();  // Other events can come between the two.
  lock.lock();
  if (container.state() == State::kStarting) container.set_state(State::kRunning);
  impl_->Notify(nri::POST_START_CONTAINER, "PostStartContainer", impl_->About(id));
}

void FakeRuntime::BeginStop(const std::string& id) { impl_->stops.Begin(id); }

void FakeRuntime::Stop(const std::string& id) {
  impl_->stops.End(id);
  const std::lock_guard lock(impl_->mutex);
  impl_->Stop(id);
}

void FakeRuntime::Remove(const std::string& id) {
  const std::lock_guard lock(impl_->mutex);
  impl_->Stop(id);
  impl_->Notify(nri::REMOVE_CONTAINER, "RemoveContainer", impl_->About(id));
  impl_->containers.erase(id);
}

void FakeRuntime::RemovePod(const FakePod& pod) {
  const std::lock_guard lock(impl_->mutex);
  std::erase_if(impl_->containers,
                [&](const auto& entry) { return entry.second.pod().uid == pod.uid; });
  nri::EventRequest request;
  *request.mutable_pod() = PodMessage(pod);
  impl_->Notify(nri::REMOVE_POD_SANDBOX, "RemovePodSandbox", request);
}

void FakeRuntime::Resize(const std::string& id, int64_t request_millis, int64_t limit_millis,
                         const CpuSet& cpus, const std::string& mems) {
  const std::lock_guard lock(impl_->mutex);
  nri::LinuxCpu asked = CpuMessage(request_millis, limit_millis);
  asked.set_cpus(cpus.ToString());
  asked.set_mems(mems);
  impl_->UpdateResources(id, asked);
}

void FakeRuntime::ForgetPlugins() {
  const std::lock_guard lock(impl_->mutex);
  for (Impl::Registered& plugin : impl_->plugins) plugin.events = 0;
}

void FakeRuntime::HangCriUpdates(bool hang) { impl_->cri_updates_hang = hang; }

void FakeRuntime::DropEvents(bool drop) {
  const std::lock_guard lock(impl_->mutex);
  impl_->drop_events = drop;
}

void FakeRuntime::FailUpdates(const std::string& id, int count) {
  const std::lock_guard lock(impl_->mutex);
  impl_->containers.at(id).FailUpdates(count);
}

void FakeRuntime::SetCgroupCpus(const std::string& id, const CpuSet& cpus) {
  const std::lock_guard lock(impl_->mutex);
  impl_->containers.at(id).SetCgroupCpus(cpus);
}

ContainerView FakeRuntime::Inspect(const std::string& id) const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->containers.at(id).View();
}

std::vector<std::string> FakeRuntime::plugins() const {
  const std::lock_guard lock(impl_->mutex);
  std::vector<std::string> names;
  for (const Impl::Registered& plugin : impl_->plugins) {
    if (!plugin.peer->closed()) names.push_back(plugin.name);
  }
  return names;
}

int FakeRuntime::synchronizations() const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->synchronizations;
}

int FakeRuntime::stalls() const { return impl_->stops.stalls(); }

std::vector<std::string> FakeRuntime::violations() const {
  const std::lock_guard lock(impl_->violations_mutex);
  return impl_->violations;
}

}  // namespace dra_cpu::testing
