#include "driver/publish/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <set>

#include "driver/model/device_name.h"

namespace dra_cpu::publish {
namespace {

using prometheus::Registry;
using Buckets = prometheus::Histogram::BucketBoundaries;

auto& Counters(Registry& registry, const std::string& name, const char* help) {
  return prometheus::BuildCounter().Name("dra_cpu_" + name).Help(help).Register(registry);
}

auto& Gauges(Registry& registry, const std::string& name, const char* help) {
  return prometheus::BuildGauge().Name("dra_cpu_" + name).Help(help).Register(registry);
}

auto& Histograms(Registry& registry, const std::string& name, const char* help) {
  return prometheus::BuildHistogram().Name("dra_cpu_" + name).Help(help).Register(registry);
}

Buckets LatencyBuckets() {
  return {.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10};
}

const char* ResultLabel(const absl::Status& outcome) { return outcome.ok() ? "success" : "error"; }

const char* RefusalLabel(const absl::Status& error) {
  if (absl::IsResourceExhausted(error)) return "no_room";
  return absl::IsUnavailable(error) || absl::IsCancelled(error) || absl::IsUnauthenticated(error)
             ? "unavailable"
             : "invalid";
}

void SetGauge(Registry& registry, const char* name, const char* help, size_t value) {
  Gauges(registry, name, help).Add({}).Set(static_cast<double>(value));
}

void AddNodeGauges(const status::NodeStatus& status, Registry& registry) {
  const bool connected = !status.runtime.empty();
  const bool pins = status.snapshot && status.snapshot->layout->config.pinning == Pinning::kNri;
  const size_t errors = status.With(model::Severity::kError).size();
  SetGauge(registry, "ready", "1 while this daemon serves the node, and lacks nothing.",
           status.conditions.Unmet().empty() ? 1 : 0);
  SetGauge(registry, "nri_connected", "1 while the container runtime is connected.",
           connected ? 1 : 0);
  SetGauge(registry, "cri_connected", "1 while the runtime answers at the CRI socket.",
           pins && status.conditions.cri.empty() ? 1 : 0);
  if (status.containers_unknown.empty() || errors > 0) {
    SetGauge(registry, "exclusivity_violations",
             "Ways in which containers lack their claims' CPUs or share them, beyond repair.",
             errors);
  }
  SetGauge(registry, "unverified_containers", "Running containers whose cgroup cannot be read.",
           std::ranges::count_if(status.containers, [](const status::ContainerStatus& one) {
             return one.actual.empty() && !one.fault.empty();
           }));
  if (!status.pool.empty()) {
    SetGauge(registry, "pool_cpus", "CPUs in the shared pool.", status.pool.size());
  }
  if (!status.pool.empty() && status.containers_unknown.empty()) {
    Gauges(registry, "pool_requested_cpus", "CPU requests of the containers on the shared pool.")
        .Add({})
        .Set(static_cast<double>(status.pool_request_millis) / 1000);
  }
  SetGauge(registry, "claim_statuses_failing", "Claims whose status could not be written.",
           std::ranges::count(status.findings, model::Reason::kStatusNotWritten,
                              &model::Finding::reason));
  Counters(registry, "cpuset_drifts_total", "Cpusets that something else had changed.")
      .Add({})
      .Increment(static_cast<double>(status.drifts));
  Counters(registry, "intrusions_total", "Times that a holder had a container moved off its CPUs.")
      .Add({})
      .Increment(static_cast<double>(status.intrusions));
  std::set<std::string> disturbed;
  for (const model::Finding& finding : status.findings) {
    if (finding.reason == model::Reason::kDisturbed) disturbed.insert(finding.claims.front());
  }
  SetGauge(registry, "disturbed_claims", "Busy claims that lose over 5% of their CPUs to others.",
           disturbed.size());
}

void AddUse(const usage::Reading& reading, bool per_pod, Registry& registry) {
  auto& family = Counters(registry, "claimed_seconds_total", "Time of claimed CPUs, by its use.");
  const auto add = [&](prometheus::Labels labels, const usage::ClaimUsage& usage) {
    for (const auto& [use, seconds] :
         {std::pair("used", usage.used), std::pair("foreign", usage.foreign),
          std::pair("idle", usage.idle)}) {
      labels["use"] = use;
      if (seconds) family.Add(labels).Increment(*seconds);
    }
  };
  usage::ClaimUsage total{.idle = reading.total.idle};
  const auto knows_use = [](const auto& one) { return one.usage.used.has_value(); };
  if (reading.total.used > 0 || reading.claims.empty() ||
      std::ranges::any_of(reading.claims, knows_use)) {
    total.used = reading.total.used;
    total.foreign = reading.total.foreign;
  }
  add({}, total);
  if (!per_pod) return;
  for (const auto& [claim, usage] : reading.claims) {
    add({{"namespace", claim->ref.name_space},
         {"pod", claim->pods.empty() ? "" : claim->pods.front().name},
         {"claim", claim->ref.name}},
        usage);
  }
}

void AddLedgerGauges(const ledger::Snapshot& snapshot, Registry& registry) {
  const allocator::Allocator& allocator = snapshot.layout->allocator;
  const CpuSet held = model::HeldCpus(snapshot.ledger);
  SetGauge(registry, "allocated_cpus", "CPUs that prepared claims hold.", held.size());
  SetGauge(registry, "available_cpus", "Grantable CPUs that no claim holds.",
           (allocator.groups().front().grantable - ledger::ClaimedCpus(snapshot)).size());
  SetGauge(registry, "reserved_cpus", "CPUs reserved for the host.",
           snapshot.layout->reserved.size());
  SetGauge(registry, "resource_claims_active", "Prepared claims.", snapshot.ledger.size());
  SetGauge(registry, "stranded_claims", "Claims that hold CPUs which can no longer be granted.",
           snapshot.stranded.size());

  auto& headroom = Gauges(registry, "device_headroom_cpus",
                          "The largest new request that a device would grant.");
  const std::vector<allocator::Capacity> capacities = allocator.Capacities(Holdings(snapshot));
  for (size_t i = 0; i < capacities.size(); ++i) {
    headroom.Add({{"device", model::DeviceName(allocator.groups()[i].id)}})
        .Set(capacities[i].headroom);
  }
}

}  // namespace

struct Metrics::Series {
  using CounterFamily = prometheus::Family<prometheus::Counter>;

  Registry registry;
  CounterFamily& prepares = Counters(registry, "prepare_claims_total", "Prepare results.");
  CounterFamily& unprepares = Counters(registry, "unprepare_claims_total", "Unprepare results.");
  CounterFamily& refusals = Counters(registry, "refusals_total", "Failed Prepares, by cause.");
  CounterFamily& api_requests =
      Counters(registry, "api_requests_total", "API requests by HTTP status, or 0 for no reply.");
  prometheus::Counter& api_errors =
      Counters(registry, "api_errors_total", "API requests that got no reply, or were refused.")
          .Add({});
  prometheus::Counter& moves =
      Counters(registry, "moves_total", "Claims moved to other CPUs.").Add({});
  prometheus::Histogram& prepare_time =
      Histograms(registry, "prepare_claim_duration_seconds", "Time to prepare one claim.")
          .Add({}, LatencyBuckets());
  prometheus::Histogram& claim_size =
      Histograms(registry, "claim_allocated_cpus", "CPUs granted to each claim.")
          .Add({}, Buckets{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024});
  prometheus::Family<prometheus::Histogram>& nri_time =
      Histograms(registry, "nri_request_duration_seconds", "Time to answer the container runtime.");
};

Metrics::Metrics(usage::Meter* meter, bool per_pod)
    : series_(std::make_unique<Series>()), meter_(meter), per_pod_(per_pod) {
  // A series that starts at its first event would hide that event from rate().
  for (const char* result : {"success", "error"}) {
    series_->prepares.Add({{"result", result}});
    series_->unprepares.Add({{"result", result}});
  }
  for (const char* reason : {"no_room", "invalid", "unavailable"}) {
    series_->refusals.Add({{"reason", reason}});
  }
}

Metrics::~Metrics() = default;

void Metrics::Prepared(const absl::Status& outcome, Seconds took) {
  series_->prepares.Add({{"result", ResultLabel(outcome)}}).Increment();
  series_->prepare_time.Observe(took.count());
  if (!outcome.ok()) series_->refusals.Add({{"reason", RefusalLabel(outcome)}}).Increment();
}

void Metrics::Unprepared(const absl::Status& outcome) {
  series_->unprepares.Add({{"result", ResultLabel(outcome)}}).Increment();
}

void Metrics::Changed(const ledger::Change& change) {
  for (const model::Claim* claim : change.NewGrants())
    series_->claim_size.Observe(claim->cpus().size());
  series_->moves.Increment(static_cast<double>(change.moved.size()));
}

void Metrics::NriHandled(std::string_view method, Seconds took) {
  series_->nri_time.Add({{"method", std::string(method)}}, LatencyBuckets()).Observe(took.count());
}

void Metrics::ApiAnswered(int http_status) {
  series_->api_requests.Add({{"code", std::to_string(http_status)}}).Increment();
  // A missing object, a lost race, an expired watch and a failed probe are all ordinary answers.
  const bool ordinary = (http_status > 0 && http_status < 400) || http_status == 404 ||
                        http_status == 409 || http_status == 410 || http_status == 422;
  if (!ordinary) series_->api_errors.Increment();
}

std::string Metrics::Scrape(const status::NodeStatus& status) const {
  Registry gauges;
  AddNodeGauges(status, gauges);
  if (status.snapshot) AddLedgerGauges(*status.snapshot, gauges);
  if (status.snapshot && meter_ != nullptr) AddUse(meter_->Read(), per_pod_, gauges);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(gauges.Collect()) + serializer.Serialize(series_->registry.Collect());
}

}  // namespace dra_cpu::publish
