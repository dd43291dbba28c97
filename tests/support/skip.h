#pragma once

#include <catch2/catch.hpp>

// Leaves a test case that cannot run here. Catch2 2 has no skips, so tests/support/run-case looks
// for this warning, and tells CTest.
#define SKIP(reason)          \
  do {                        \
    WARN("SKIPPED: " reason); \
    return;                   \
  } while (false)
