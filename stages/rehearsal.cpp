#include "stages/rehearsal.hpp"

#include <algorithm>
#include <array>

namespace pgo {
namespace {

// The flags that change how code is generated. Include paths and defines mean nothing to the probe.
Strings probe_flags(const Templates& flags) {
  Strings kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string flag = flags[i].expand();
    const auto starts = [&](const char* prefix) { return flag.starts_with(prefix); };
    if (flag == "-mllvm" && i + 1 < flags.size())
      append(kept, {flag, Rehearsal::literal(flags[++i].expand())});
    else if (flag.starts_with("-X") || flag == "-include")
      ++i;
    else if (flags[i].placeholders().empty() &&
             std::ranges::any_of(std::array{"-f", "-m", "-O", "-g", "-no-pie", "--target=", "--sysroot="}, starts))
      kept.push_back(Rehearsal::literal(flag));
    else if (flag == "-static" || flag == "-static-pie")
      kept.push_back(flag);
  }
  return kept;
}

}  // namespace

void add_probe_keys(const Project& project, Json& stage) {
  if (!project.use_lld) stage.set("linker", "project");
  if (!project.flags.empty()) stage.set("flags", probe_flags(project.flags));
  if (!project.link_flags.empty()) stage.set("link_flags", probe_flags(project.link_flags));
  if (project.toolchain_file && !project.toolchain_file->placeholders().empty()) return;
  for (const auto& [key, file] : {std::pair{"toolchain_file", project.toolchain_file},
                                  {"profile_runtime", project.profile_runtime},
                                  {"bolt_runtime", project.bolt_runtime}}) {
    if (file) stage.set(key, Rehearsal::literal(file->path().string()));
  }
  for (const auto& word : project.emulator) stage.member("emulator").push(Rehearsal::literal(word));
}

std::string probe_build_for(Rehearsal& rehearsal, const std::string& original) {
  if (const auto name = rehearsal.find(original)) return *name;
  return rehearsal.add("plain-probe", Json::object({{"kind", "build"}}));
}

}  // namespace pgo
