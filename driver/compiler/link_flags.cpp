#include "driver/compiler/link_flags.hpp"

#include <algorithm>
#include <set>

#include "driver/project/compiler_call.hpp"
#include "driver/util/files.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// A link needs about this many times the size of its inputs in memory.
constexpr uint64_t memory_for_lto = 10;
constexpr uint64_t memory_for_objects = 2;

bool is_harmful(std::string_view linker_flag, const LinkKeeps& keep) {
  if (linker_flag.starts_with("--")) linker_flag.remove_prefix(1);
  static const Strings stripping{"-s", "-strip-all", "-S", "-strip-debug", "-x", "-discard-all"};
  return (keep.symbols && has(stripping, linker_flag)) || (keep.build_id && linker_flag == "-build-id=none");
}

}  // namespace

Strings drop_harmful_link_flags(Strings& arguments, const LinkKeeps& keep) {
  Strings kept;
  Strings dropped;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "-Xlinker" && i + 1 < arguments.size()) {
      const std::string& flag = arguments[++i];
      if (is_harmful(flag, keep))
        dropped.push_back("-Wl," + flag);
      else
        append(kept, {argument, flag});
    } else if (argument.starts_with("-Wl,")) {
      Strings rest;
      for (const auto flag : split(std::string_view(argument).substr(4), ',')) {
        if (is_harmful(flag, keep))
          dropped.push_back(fmt::format("-Wl,{}", flag));
        else
          rest.emplace_back(flag);
      }
      if (!rest.empty()) kept.push_back("-Wl," + join(rest, ","));
    } else {
      (keep.symbols && argument == "-s" ? dropped : kept).push_back(argument);
    }
  }
  arguments = kept;
  return dropped;
}

void use_dwarf_4_for_bolt(Strings& gcc_command) {
  const auto for_bolt = std::ranges::find(gcc_command, "-fno-reorder-blocks-and-partition");
  if (for_bolt == gcc_command.end()) return;
  const auto sets_level = [](const std::string& flag) {
    return flag == "-g" || (flag.size() == 3 && flag.starts_with("-g") && flag != "-gz") || flag.starts_with("-ggdb") ||
           flag.starts_with("-gdwarf");
  };
  const auto last = std::find_if(gcc_command.rbegin(), gcc_command.rend(), sets_level);
  const auto has_debug_info = [](const std::string& word) {
    return (word.ends_with(".o") || word.ends_with(".a")) && contains(read_if_exists(word), ".gnu.debuglto_");
  };
  if (last != gcc_command.rend() && *last != "-g0")
    gcc_command.insert(last.base(), "-gdwarf-4");
  else if (!has(gcc_command, "-c") && std::ranges::any_of(gcc_command, has_debug_info))
    gcc_command.insert(for_bolt, "-gdwarf-4");
}

void divide_lto_cache_by_options(Strings& arguments) {
  std::string options;
  for (const auto& word : expand_response_files(arguments)) options += contains(word, "-plugin-opt") ? word + '\0' : "";
  if (options.empty()) return;
  for (auto& word : arguments) {
    if (word.starts_with("--thinlto-cache-dir=")) word += "/" + hash_text(options).substr(0, 16);
  }
}

void drop_other_linkers(Strings& arguments) {
  if (!has(arguments, "-fuse-ld=lld")) return;
  std::erase_if(arguments, [](const std::string& word) {
    return (word.starts_with("-fuse-ld=") && word != "-fuse-ld=lld") || word.starts_with("--ld-path=");
  });
}

LinkNeeds needs_of_link(const Strings& command) {
  const Strings words = expand_response_files(command);
  uint64_t bytes = 0;
  for (const auto& word : std::set(words.begin(), words.end())) {
    if ((word.ends_with(".o") || word.ends_with(".a")) && is_file(word)) bytes += fs::file_size(word);
  }
  const bool has_lto = std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("-flto"); });
  const auto gibibytes = static_cast<int>(1 + (bytes * (has_lto ? memory_for_lto : memory_for_objects) / gibibyte));
  return {gibibytes, gibibytes > 1 && has(words, "-flto=thin")};
}

void limit_lto_threads(Strings& command, int threads) {
  std::ranges::replace(command, std::string("-flto=auto"), fmt::format("-flto={}", threads));
  const bool is_set = std::ranges::any_of(
      command, [](const std::string& word) { return contains(word, "jobs=") || contains(word, "--threads="); });
  if (!is_set && has(command, "-flto=thin") && has(command, "-fuse-ld=lld"))
    command.push_back(fmt::format("-Wl,--thinlto-jobs={}", threads));
}

}  // namespace pgo
