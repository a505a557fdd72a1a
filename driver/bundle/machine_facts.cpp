#include "driver/bundle/layout.hpp"
#include "driver/tools/perf.hpp"
#include "driver/tools/toolchain.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

Json machine_facts(const RunResult& result) {
  const auto start_of = [](const fs::path& file) { return is_file(file) ? read_file(file, 8192) : ""; };
  Strings releases;
  for (const auto& toolchain : result.toolchains) add_once(releases, toolchain.version);
  Json facts = Json::object(
      {{"pgo-driver", PGO_DRIVER_VERSION}, {"LLVM", releases.empty() ? "not reached" : join(releases, ", ")}});
  for (const char* program : {"cmake", "ninja", "perf"})
    facts.set(program, version_in(query_program({program, "--version"}).value_or("")).value_or("missing"));
  facts.set("system", between(start_of("/etc/os-release"), "PRETTY_NAME=\"", "\""));
  facts.set("kernel", trim(start_of("/proc/sys/kernel/osrelease")));
  facts.set("architecture", host_architecture());
  facts.set("processor", processor_name());
  facts.set("cores", std::to_string(usable_cores()));
  facts.set("memory", format_bytes(usable_memory()));
  facts.set("branch records", perf::probe_branches(true).event ? "yes" : "no");
  return facts;
}

}  // namespace pgo
