#include "driver/sampler/recorder.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/sampler/threads.hpp"
#include "driver/util/machine.hpp"

namespace pgo::sampler {
namespace {

// Mappings are read again after this many nanoseconds, since one library can be unloaded and another take its place.
constexpr uint64_t mappings_stay_fresh = 50'000'000;

// The addresses of the process's code and stack, which change with an exec.
std::string identity_of(pid_t thread) {
  const Strings fields = stat_fields(thread);
  return fields.size() > 25 ? join({fields[23], fields[24], fields[25]}, " ") : "";
}

}  // namespace

const std::string& Recorder::build_id_of(const std::string& file, std::string_view inode) {
  const auto [entry, is_new] = build_ids_.try_emplace(fmt::format("{} {}", inode, file));
  try {
    if (is_new) entry->second = read_elf(file).value_or(ElfFacts{}).build_id;
  } catch (const std::system_error&) {
    entry->second.clear();  // a program that may be run but not read
  }
  return entry->second;
}

// "5000-6000 r-xp 00001000 08:01 12    /x/app"
void Recorder::read_mappings(pid_t process, pid_t thread, Image& image) {
  image.read_at = monotonic_nanoseconds();
  std::vector<Mapping> now;
  const std::string text = read_proc_file(fmt::format("/proc/{}/maps", thread));
  for (const auto line : split_lines(text)) {
    const auto words = split_words(line);
    if (words.size() < 5 || !contains(words[1], "x")) continue;
    const auto hex = [](std::string_view digits) { return parse_integer<uint64_t>(digits, 16).value_or(0); };
    const auto range = split(words[0], '-');
    const std::string file = words.size() > 5 ? std::string(words[5].begin(), line.end()) : "//anon";
    const Mapping& mapping = now.emplace_back(Mapping{hex(range.front()), hex(range.back()) - hex(range.front()),
                                                      hex(words[2]), image.read_at, file, build_id_of(file, words[4])});
    const auto is_same = [&](const Mapping& old) {
      return old.start == mapping.start && old.size == mapping.size && old.file == mapping.file;
    };
    if (std::ranges::none_of(image.mappings, is_same)) writer_.map(static_cast<uint32_t>(process), mapping);
  }
  image.mappings = std::move(now);
}

void Recorder::add(pid_t process, pid_t thread, const std::vector<Branch>& branches) {
  Image& image = images_[process];
  if (std::string identity = identity_of(thread); identity != image.identity) {
    image = {std::move(identity), {}};
    writer_.exec(static_cast<uint32_t>(process), monotonic_nanoseconds(),
                 std::string(trim(read_proc_file(fmt::format("/proc/{}/comm", process)))));
  }
  const auto is_mapped = [&](const Branch& branch) {
    return std::ranges::any_of(image.mappings, [&](const Mapping& mapping) { return mapping.holds(branch.from); });
  };
  if (monotonic_nanoseconds() - image.read_at > mappings_stay_fresh || !std::ranges::all_of(branches, is_mapped))
    read_mappings(process, thread, image);
  writer_.sample({static_cast<uint32_t>(process),
                  monotonic_nanoseconds(),
                  branches.back().to,
                  {branches.rbegin(), branches.rend()}},
                 static_cast<uint32_t>(thread));
}

}  // namespace pgo::sampler
