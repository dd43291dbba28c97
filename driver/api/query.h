#pragma once

#include <string>
#include <string_view>

namespace dra_cpu::api {

// Adds `name`=`value`, escaped, to a path that may already have a query.
std::string WithParameter(const std::string& path, std::string_view name, std::string_view value);

}  // namespace dra_cpu::api
