#include "driver/launcher/instrumented_link.hpp"

#include <fmt/format.h>

#include <set>

#include "driver/launcher/capture.hpp"
#include "driver/util/files.hpp"

namespace pgo {
namespace {

// From lines such as "removing unused section a.o:(plugins)". Only a name that C could spell has a __start_ symbol.
std::string script_to_keep(std::string_view removed) {
  std::set<std::string_view> names;
  for (const auto line : split_lines(removed)) {
    const std::string_view name = between(line.substr(std::min(line.rfind(":("), line.size())), ":(", ")");
    if (!name.empty() && name.find_first_of(".$- ") == std::string_view::npos && !name.starts_with("__llvm_prf"))
      names.insert(name);
  }
  std::string script;
  for (const auto name : names) script += fmt::format("OVERWRITE_SECTIONS {{ {0} : {{ KEEP(*({0})) }} }}\n", name);
  return script;
}

}  // namespace

int link_instrumented(const Strings& command) {
  Captured result = capture(command);
  if (result.status != 0 && contains(result.messages, "undefined") && contains(join(command, " "), "-gc-sections")) {
    const Strings collecting = concatenated({command, {"-Wl,-z,start-stop-gc"}});
    const Captured probe = capture(concatenated({collecting, {"-Wl,--print-gc-sections"}}));
    const TemporaryDirectory scratch;
    append_file(scratch.path() / "keep.ld", script_to_keep(probe.output + probe.messages));
    result = capture(concatenated({collecting, {scratch.path() / "keep.ld"}}));
  }
  fmt::print(stdout, "{}", result.output);
  fmt::print(stderr, "{}", result.messages);
  return result.status;
}

}  // namespace pgo
