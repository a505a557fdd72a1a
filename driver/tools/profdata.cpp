#include "driver/tools/profdata.hpp"

#include "driver/formats/sample_text.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/util/shell.hpp"

namespace pgo {

Command Profdata::merge_command(const std::vector<Input>& inputs, const fs::path& output, bool text) const {
  // One thread: each would hold a whole profile of its own.
  Command command{{toolchain_.profile_tool(), "merge", "--num-threads=1", "-o", output}};
  if (text) command.argv.emplace_back("--text");
  for (const auto& [file, weight] : inputs) {
    command.argv.push_back(weight == 1 ? file.string() : fmt::format("--weighted-input={},{}", weight, file.string()));
  }
  return command;
}

void Profdata::check(const ToolRun& run) const {
  if (run.exit.ok()) return;
  const Strings complaints = log_lines_with(run.log, {"warning: ", "error: "}, 1);
  const std::string complaint =
      complaints.empty() ? run.exit.describe() : complaints[0].substr(complaints[0].find(": ") + 2);
  if (run.logged({"version mismatch", "profile format version"})) {
    throw Failure(
        run.blame(error(codes::profile_version_mismatch,
                        fmt::format("LLVM {} cannot read this profile's version: {}", toolchain_.version(), complaint),
                        "Use the release that made the profile (--llvm), or convert it there with "
                        "`llvm-profdata merge --text`.")));
  }
  Finding damaged =
      error(codes::corrupt_profile, "llvm-profdata cannot read a profile: " + complaint,
            "Drop the damaged file, and train again. A program that is killed while it writes leaves one.");
  // Garbled sizes make the tool crash or exhaust memory, and the file is still the cause.
  throw Failure(run.exit.signal != 0 ? run.blame(std::move(damaged)) : run.diagnose(std::move(damaged)));
}

void Profdata::merge(const std::vector<Input>& inputs, const fs::path& output, bool omits_untrained) const {
  const fs::path partial = scratch_ / "merging.profdata";
  Command command = merge_command(inputs, partial, false);
  if (omits_untrained) command.argv.emplace_back("--sparse");
  check(runner_.run("merge", command));
  runner_.journal(shell_join({"mv", partial, output}));
  fs::rename(partial, output);
}

CounterProfile Profdata::read(const std::vector<Input>& inputs) const {
  const fs::path text = scratch_ / "reading.proftext";
  write_text(inputs, text);
  CounterProfile profile = read_counter_text(text);
  fs::remove(text);
  return profile;
}

ProfileCounts Profdata::merge_samples(const Paths& inputs, const fs::path& output) const {
  const fs::path tool = toolchain_.profile_tool();
  Command merge{{tool, "merge", "--sample", "--extbinary", "-o", output}};
  append(merge.argv, {inputs.begin(), inputs.end()});
  check(runner_.run("merge", merge));
  const fs::path text = scratch_ / "reading.txt";
  check(runner_.inspect("read-profile", {{tool, "merge", "--sample", "--text", "-o", text, output}}));
  ProfileCounts counts = read_sample_text(text);
  fs::remove(text);
  return counts;
}

Strings Profdata::build_ids(const fs::path& indexed) const {
  const ToolRun run = runner_.inspect("build-ids", {{toolchain_.profile_tool(), "show", "--binary-ids", indexed}});
  check(run);
  Strings ids;
  bool listing = false;
  for_each_line(run.log, [&](std::string_view line) {
    if (listing && !trim(line).empty()) add_once(ids, std::string(trim(line)));
    listing = listing || line.starts_with("Binary IDs:");
  });
  return ids;
}

// The text form has none.
void Profdata::drop_build_ids(const fs::path& indexed) const {
  const fs::path text = scratch_ / "plain.proftext";
  check(runner_.run("merge", merge_command({{indexed}}, text, true)));
  merge({{text}}, indexed);
  fs::remove(text);
}

void Profdata::write_text(const std::vector<Input>& inputs, const fs::path& output) const {
  check(runner_.inspect("read-profile", merge_command(inputs, output, true)));
}

}  // namespace pgo
