#pragma once

#include <spdlog/formatter.h>

#include <memory>

namespace dra_cpu::daemon {

enum class LogFormat { kText, kJson };

// One line for each message, whatever it quotes: names from outside cannot forge a line.
std::unique_ptr<spdlog::formatter> MakeLogFormatter(LogFormat format);

// Sends the process's log to standard error. A `verbosity` above 0 adds debug messages.
void StartLogging(LogFormat format, int verbosity);

}  // namespace dra_cpu::daemon
