#include <sys/socket.h>

#include <array>

#include "driver/runtime/nri/framing.h"
#include "driver/runtime/nri/messages.h"
#include "driver/runtime/nri/session.h"
#include "proto/ttrpc.pb.h"
#include "tests/support/caps.h"
#include "tests/support/checks.h"
#include "tests/support/listener.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_clock.h"

namespace dra_cpu::nri {
namespace {

using namespace std::string_literals;
using testing::ErrorOf;
using testing::Must;

// A session, with the test as its runtime.
class ScriptedRuntime {
 public:
  ScriptedRuntime() {
    const UniqueFd listener = testing::ListenAt(dir_ / "nri.sock", 1);
    const auto keep = [this](std::vector<plan::Container> listed, SynchronizeResponse& reply) {
      containers = std::move(listed);
      const std::vector<plan::Update> updates = {{"c", {.cpus = {1}, .unlimited = true}}};
      WriteUpdates(updates, *reply.mutable_update());
    };
    session_ = Must(
        Session::Open(dir_ / "nri.sock", {"test", "99", {POST_UPDATE_CONTAINER}, keep}, clock));
    socket_ = UniqueFd(accept(listener.get(), nullptr, nullptr));
    registration = Receive();
  }

  absl::Status Send(const Packet& packet) {
    const std::string bytes = EncodePacket(packet);
    REQUIRE(std::cmp_equal(write(socket_.get(), bytes.data(), bytes.size()), bytes.size()));
    return session_->Serve();
  }

  absl::StatusOr<ttrpc::Response> Call(const std::string& method, const std::string& payload,
                                       int64_t timeout_nano = 0) {
    ttrpc::Request request;
    request.set_service("nri.pkg.api.v1alpha1.Plugin");
    request.set_method(method);
    request.set_payload(payload);
    request.set_timeout_nano(timeout_nano);
    if (absl::Status sent = Send({.stream = 7, .body = request.SerializeAsString()}); !sent.ok()) {
      return sent;
    }
    ttrpc::Response response;
    REQUIRE(response.ParseFromString(Receive().body));
    return response;
  }

  absl::Status Serve() { return session_->Serve(); }

  testing::TestClock clock;
  Packet registration;
  std::vector<plan::Container> containers;

 private:
  Packet Receive() {
    std::array<char, 4096> buffer{};
    const ssize_t size = read(socket_.get(), buffer.data(), buffer.size());
    REQUIRE(size > 0);
    return Must(PacketDecoder().Feed({buffer.data(), static_cast<size_t>(size)})).at(0);
  }

  testing::TempDir dir_;
  std::unique_ptr<Session> session_;
  UniqueFd socket_;
};

// One length-delimited protobuf field, short enough for one-byte tags and lengths.
std::string Field(int number, const std::string& value) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(value.size())} + value;
}

}  // namespace

TEST_CASE("A packet is a frame header, a message header and the body") {
  CHECK(EncodePacket({.channel = Channel::kRuntime, .stream = 0x0103, .body = "hi"}) ==
        "\0\0\0\2\0\0\0\14"s + "\0\0\0\2\0\0\1\3\1\0"s + "hi");
}

TEST_CASE("Packets survive any cutting into reads") {
  const std::vector<Packet> sent = {
      {.stream = 1, .body = std::string(10'000, 'x')},
      {.channel = Channel::kRuntime, .stream = 0xFFFFFFFF, .type = PacketType::kResponse},
      {.stream = 3, .body = std::string(4086, 'y')}};
  std::string bytes;
  for (const Packet& packet : sent) bytes += EncodePacket(packet);

  const size_t piece = GENERATE(1, 7, 4104, 100'000);
  PacketDecoder decoder;
  std::vector<Packet> received;
  for (size_t offset = 0; offset < bytes.size(); offset += piece) {
    for (Packet& packet : Must(decoder.Feed(bytes.substr(offset, piece)))) {
      received.push_back(std::move(packet));
    }
  }
  CHECK(received == sent);
}

TEST_CASE("Channels interleave, and unknown or empty frames are skipped") {
  const Packet large{.body = std::string(5000, 'x')};
  const Packet small{.channel = Channel::kRuntime, .body = "y"};
  std::string bytes = EncodePacket(large);
  bytes.insert(8 + 4096, EncodePacket(small) + "\0\0\0\11\0\0\0\3abc"s + "\0\0\0\1\0\0\0\0"s);
  CHECK(Must(PacketDecoder().Feed(bytes)) == std::vector{small, large});
}

TEST_CASE("An oversized frame or message is refused on its header alone") {
  CHECK_THAT(ErrorOf(PacketDecoder().Feed("HTTP/1.1")), Catch::Contains("frame of"));
  CHECK_THAT(ErrorOf(PacketDecoder().Feed("\0\0\0\1\0\0\0\12"s + "\4\0\0\1\0\0\0\1\1\0"s)),
             Catch::Contains("message of 67108865 bytes is over the limit"));
}

TEST_CASE("A message of 4 GiB is refused under a cap on memory and time") {
  CHECK(testing::HoldsUnderCaps([] {
    PacketDecoder decoder;
    absl::Status status =
        decoder.Feed("\0\0\0\1\0\20\0\0"s + "\377\377\377\377\0\0\0\1\1\0"s).status();
    while (status.ok()) status = decoder.Feed(std::string(1 << 16, '\0')).status();
    return absl::IsOutOfRange(status);
  }));
}

TEST_CASE("The handshake uses NRI's field numbers") {
  ScriptedRuntime runtime;
  CHECK(runtime.registration.body == Field(1, "nri.pkg.api.v1alpha1.Runtime") +
                                         Field(2, "RegisterPlugin") +
                                         Field(3, Field(1, "test") + Field(2, "99")));
  CHECK(Must(runtime.Call("Configure", "")).payload() == "\x10\x80\x02");

  const std::string pod = Field(1, "sandbox") + Field(3, "uid") + Field(4, "ns") + Field(5, "any");
  const std::string cpu = Field(1, "\x08\x80\x2C") + Field(6, "2-3") + Field(7, "1");
  const std::string container = Field(1, "c") + Field(2, "sandbox") + "\x20\x03" +
                                Field(8, "DRA_CPU_TOKEN_0=t") +
                                Field(11, Field(3, Field(2, cpu)) + Field(5, "/path"));
  const std::string minus_one = "\x08" + std::string(9, '\xFF') + "\x01";
  const std::string resources = Field(2, Field(2, minus_one) + Field(6, "1"));
  CHECK(Must(runtime.Call("Synchronize", Field(1, pod) + Field(2, container))).payload() ==
        Field(1, Field(1, "c") + Field(2, Field(1, resources)) + "\x18\x01"));

  REQUIRE(runtime.containers.size() == 1);
  const plan::Container& read = runtime.containers[0];
  CHECK(read.pod == model::ObjectRef{.name_space = "ns", .uid = "uid"});
  CHECK(read.phase == plan::Phase::kRunning);
  CHECK(read.tokens == std::vector<std::string>{"t"});
  CHECK(read.shares_millis == 5500);
  CHECK(read.stored == plan::Resources{.cpus = CpuSet{2, 3}, .mems = {1}, .unlimited = true});
  CHECK(read.cgroups_path == "/path");
}

TEST_CASE("A session outlives an unknown method, but not a broken exchange") {
  ScriptedRuntime runtime;
  CHECK(Must(runtime.Call("Novelty", "")).status().code() == 12);
  CHECK(Must(runtime.Call("Shutdown", "")).status().code() == 0);

  SECTION("a malformed request") {
    CHECK_THAT(ErrorOf(runtime.Call("CreateContainer", "\xFF")), Catch::Contains("malformed"));
  }
  SECTION("a reply that came too late") {
    CHECK_THAT(ErrorOf(runtime.Call("Synchronize", "", 1)), Catch::Contains("timeout"));
  }
  SECTION("a Synchronize that waited too long to be read, unlike one that was slow to come") {
    constexpr int64_t kTimeout = 30'000'000'000;
    runtime.clock.Advance(std::chrono::seconds(40));
    Must(runtime.Serve());
    Must(runtime.Call("Synchronize", "\x18\x01", kTimeout));
    runtime.clock.Advance(std::chrono::seconds(40));
    CHECK_THAT(ErrorOf(runtime.Call("Synchronize", "", kTimeout)), Catch::Contains("timeout"));
  }
  SECTION("a list that never ends") {
    std::string part = "\x18\x01";  // More follows.
    for (int i = 0; i < 10'000; ++i) part += Field(2, "");
    for (int i = 0; i < 20; ++i) Must(runtime.Call("Synchronize", part));
    CHECK_THAT(ErrorOf(runtime.Call("Synchronize", part)), Catch::Contains("over 200000"));
  }
  SECTION("a refused registration") {
    CHECK_THAT(ErrorOf(runtime.Send({.channel = Channel::kRuntime,
                                     .stream = 1,
                                     .type = PacketType::kResponse,
                                     .body = Field(1, "\x08\x02" + Field(2, "no plugins"))})),
               Catch::Contains("refused: no plugins"));
  }
}

TEST_CASE("A socket path that is too long is an error") {
  CHECK_THAT(ErrorOf(Connection::Open("/" + std::string(200, 'x'))), Catch::Contains("107 bytes"));
}

}  // namespace dra_cpu::nri
