// Where a workload crashes.
#include "driver/diagnosis/steps.hpp"
#include "driver/formats/function_table.hpp"
#include "driver/formats/profile_counts.hpp"
#include "driver/tools/log_excerpt.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/process.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

constexpr double longest_wait_for_a_crash = 15;
constexpr size_t most_frames = 12;
constexpr std::string_view frame_mark = "pgo-driver frame ";

std::string describe_frame(std::string_view line) {
  const std::string_view place = line.substr(line.find(frame_mark) + frame_mark.size());
  const uint64_t address = parse_integer<uint64_t>(place.substr(0, place.find(' ')), 16).value_or(0);
  const fs::path file = place.substr(place.find(' ') + 1);
  for (const SymbolTable table : {SymbolTable::full, SymbolTable::exported}) {
    const FunctionTable functions(file, table);
    if (const auto* function = functions.at(address))
      return fmt::format("{} in {}", brief_name(readable_name(bare_symbol(function->name))), file.filename().string());
  }
  return fmt::format("{:#x} in {}", address, file.filename().string());
}

}  // namespace

std::string backtrace_of(const Finding& crash, const fs::path& scratch, Progress& progress) {
  // LD_PRELOAD cannot name a path with a space, which the work directory may have.
  const TemporaryDirectory place;
  const fs::path library = place.path() / "backtrace.so";
  write_file(place.path() / "backtrace.c", embedded_files().at("caches/backtrace.c"));
  const Confinement confinement{fresh_directory(scratch / "backtrace"), {place.path()}};
  if (confinement.means() == Confinement::Means::none ||
      !query_program({"cc", "-shared", "-fPIC", place.path() / "backtrace.c", "-o", library, "-ldl"}))
    return "";
  progress.activity("looking for the place of the crash");
  Process process({.argv = {"sh", "-c", crash.command}, .env = {{"LD_PRELOAD", library}}, .confinement = confinement},
                  place.path() / "log");
  for (const Stopwatch clock; !process.exited() && clock.seconds() < longest_wait_for_a_crash;)
    Process::wait({&process}, 0.1);
  std::string text;
  for (const auto& line : log_lines_with(place.path() / "log", {std::string(frame_mark)}, most_frames))
    text += fmt::format("{} {}\n", text.empty() ? "crashed at" : " called by", describe_frame(line));
  return text;
}

}  // namespace pgo
