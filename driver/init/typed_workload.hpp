// From arguments that were typed in one directory to the workloads of a recipe in another.
#pragma once

#include "driver/util/json.hpp"

namespace pgo {

struct TypedWorkloads {
  Json train;
  // Null if there is none.
  Json test;
  // How inputs were held back for the test; empty if none were.
  std::string remark = {};
};

// `train` and `test` are the program's arguments, or shell text that has $PGO_BINARY. `target` is empty if there is
// just one program.
TypedWorkloads typed_workloads(const std::string& train, const std::string& test, const std::string& target,
                               const fs::path& typed_in, const fs::path& recipe_directory);

struct TypedServer {
  std::string arguments;
  int port = 0;
};

// The same for a server, where `train` and `test` are the commands of its clients.
TypedWorkloads typed_server(const TypedServer& server, const std::string& train, const std::string& test,
                            const std::string& target, const fs::path& typed_in, const fs::path& recipe_directory);

}  // namespace pgo
