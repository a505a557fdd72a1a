#include "driver/compiler/kept_object.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "driver/util/hash.hpp"

namespace pgo {
namespace {

// The system's headers are many, and change only when they are replaced.
bool goes_by_its_time(const fs::path& file) {
  return file.native().starts_with("/usr/include/") || file.native().starts_with("/usr/lib/");
}

std::string state_of_input(const fs::path& file) {
  if (!is_file(file)) return "missing";
  return goes_by_its_time(file) ? std::to_string(change_time(file)) : hash_file(file);
}

}  // namespace

bool KeptObject::restore(bool keeps_times) const {
  const Json kept = load_json(entry());
  const Strings& outputs = kept["outputs"].keys();
  if (outputs.empty()) return false;
  // The build's file is the same as the kept one, and a rule may have edited it in place.
  for (const auto& output : outputs) {
    if (state_of_input(copy_of(output)) != kept["outputs"][output].text()) return false;
  }
  const auto compiled = fs::last_write_time(copy_of(outputs[0]));
  // Automake's objects depend on this file, which each build makes anew.
  keeps_times = keeps_times && !is_file(fs::path(outputs[0]).replace_filename(".dirstamp"));
  for (const auto& input : kept["inputs"].keys()) {
    if (state_of_input(input) != kept["inputs"][input].text()) return false;
    keeps_times = keeps_times && fs::last_write_time(input) <= compiled;
  }
  for (const auto& output : outputs) {
    std::error_code no_directory;
    fs::remove(output);
    // A rule may move the list of headers over its last version, and mv refuses two links to one file.
    if (output == outputs[0])
      fs::create_hard_link(copy_of(output), output, no_directory);
    else
      fs::copy_file(copy_of(output), output, no_directory);
    if (no_directory) return false;
    if (!keeps_times) utimensat(AT_FDCWD, output.c_str(), nullptr, 0);
  }
  return true;
}

std::optional<CompileCommand> KeptObject::compile() const {
  const Json kept = load_json(entry());
  if (kept["outputs"].keys().empty()) return std::nullopt;
  return CompileCommand{kept["inputs"].keys().at(0), copy_of(kept["outputs"].keys()[0]), {}};
}

void KeptObject::keep(const Paths& outputs, const Paths& inputs, int64_t start) const {
  fresh_directory(directory_);
  Json kept = Json::object();
  bool is_exact = true;
  for (const auto& input : inputs) {
    kept.member("inputs").set(input, state_of_input(input));
    is_exact = is_exact && is_file(input) && change_time(input) <= start &&
               (goes_by_its_time(input) || !has_assembler_include(input, read_file(input)));
  }
  for (const auto& output : outputs) {
    if (!is_exact || !is_file(output)) continue;
    std::error_code cannot_link;
    fs::create_hard_link(output, copy_of(output), cannot_link);
    kept.member("outputs").set(output, hash_file(output));
  }
  append_file(entry(), kept.dump());
}

}  // namespace pgo
