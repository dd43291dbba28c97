#include "driver/api/credentials.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxMaterialBytes = size_t{4} << 20;
constexpr std::chrono::seconds kReloadInterval(1);

absl::StatusOr<std::string> ReadToken(const Material& source) {
  ASSIGN_OR_RETURN(std::string token, ReadMaterial(source));
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (token.starts_with(kByteOrderMark)) token.erase(0, kByteOrderMark.size());
  absl::StripAsciiWhitespace(&token);
  if (token.empty() && !source.file.empty()) {
    return Invalid("the token file %s is empty", source.file.string());
  }
  if (!std::ranges::all_of(token, absl::ascii_isprint)) {
    return Invalid("the token must be one line of ASCII text; copy it again");
  }
  return token;
}

}  // namespace

absl::StatusOr<Identity> Credentials::Current(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  if (from_plugin_ && absl::FromChrono(clock_.WallTime()) >= from_plugin_->expiry)
    from_plugin_.reset();
  const bool needs_plugin = settings_.exec && !from_plugin_;
  if (!identity_ || needs_plugin || clock_.Now() >= reload_at_) {
    if (absl::Status status = Reload(stop); !status.ok() && (!identity_ || needs_plugin)) {
      from_plugin_.reset();
      return status;
    }
    reload_at_ = clock_.Now() + kReloadInterval;
  }
  return *identity_;
}

void Credentials::Invalidate(const Identity& refused) {
  const MutexLock lock(mutex_);
  if (identity_ != refused) return;
  reload_at_ = {};
  from_plugin_.reset();
}

absl::Status Credentials::Reload(const std::stop_token& stop) {
  if (!settings_.endpoint.tls) {
    identity_.emplace();
    return absl::OkStatus();
  }
  Identity next;
  TlsMaterial material;
  ASSIGN_OR_RETURN(material.authority, ReadMaterial(settings_.authority));
  if (settings_.exec) {
    if (!from_plugin_) {
      ASSIGN_OR_RETURN(from_plugin_, RunExecPlugin(*settings_.exec, stop));
    }
    ASSIGN_OR_RETURN(next.token, ReadToken({.text = from_plugin_->token}));
    material.certificate = from_plugin_->certificate;
    material.key = from_plugin_->key;
  } else {
    ASSIGN_OR_RETURN(next.token, ReadToken(settings_.token));
    ASSIGN_OR_RETURN(material.certificate, ReadMaterial(settings_.certificate));
    ASSIGN_OR_RETURN(material.key, ReadMaterial(settings_.key));
  }

  if (identity_ && material == material_) {
    next.tls = identity_->tls;
  } else {
    ASSIGN_OR_RETURN(next.tls, MakeTlsContext(settings_, material));
  }
  identity_ = std::move(next);
  material_ = std::move(material);
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadMaterial(const Material& material) {
  if (material.file.empty()) return material.text;
  return ReadFile(material.file, kMaxMaterialBytes);
}

}  // namespace dra_cpu::api
