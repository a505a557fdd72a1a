#include "driver/tools/notrack.hpp"

#include "driver/formats/elf.hpp"
#include "driver/util/resources.hpp"

namespace pgo::bolt {
namespace {

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// A large program takes a minute to disassemble. Without the mark only speed is at stake, so a guess will do.
bool may_have_notrack(const fs::path& binary) {
  const ElfFacts facts = require_elf(binary);
  if (has(facts.control_flow_marks, "IBT")) return true;
  if (facts.architecture != "x86_64" || facts.position_independent) return false;
  const std::string code = section_of(binary, ".text");
  return occurrences(code, "\x3e\xff\x24") * 20 > occurrences(code, "\xff\x24\xc5");
}

}  // namespace

Input::Input(const fs::path& binary, Runner& runner, size_t number) : file_(binary), runner_(runner) {
  if (!may_have_notrack(binary)) return;
  copy_ = runner.new_log("notrack").replace_filename(fmt::format("input-{}", number));
  if (split_lines(run_script({"hide", binary, copy_})).back() != "0") file_ = copy_;
}

Input::~Input() {
  std::error_code ignored;
  fs::remove(copy_, ignored);
}

void Input::restore_prefixes(const fs::path& output) const {
  if (file_ == copy_) run_script({"restore", output});
}

std::string Input::run_script(const Strings& arguments) const {
  const fs::path script = runner_.new_log("notrack").replace_extension(".sh");
  write_if_changed(script, embedded_files().at("caches/export/notrack.sh"));
  return read_file(runner_.require("notrack", {concatenated({{"sh", script}, arguments})}).log);
}

}  // namespace pgo::bolt
