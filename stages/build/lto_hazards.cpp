#include "stages/build/lto_hazards.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

Strings instruction_set_flags(const CompileCommand& command) {
  Strings flags;
  std::ranges::copy_if(command.arguments, std::back_inserter(flags), [](const std::string& flag) {
    return flag.starts_with("-m") && flag != "-march=x86-64" && flag != "-march=armv8-a" &&
           mentions(flag,
                    "^-m(arch=|cpu=|avx|sse[34]|ssse3|fma|bmi|f16c|aes|pclmul|sha|popcnt|lzcnt|vaes|vpclmul|gfni|amx)");
  });
  return flags;
}

Strings flags_of_all(const CompileCommands& commands) {
  Strings common = commands.empty() ? Strings{} : instruction_set_flags(commands[0]);
  for (const auto& command : commands)
    std::erase_if(common, [&](const std::string& flag) { return !has(command.arguments, flag); });
  return common;
}

Strings wrapped_symbols(const ProjectModel& project) {
  Strings symbols;
  for (const auto& [name, target] : project.targets) {
    std::string flags = join(target.link_flags, " ");
    for (const char* separator : {"-Wl,", "-Xlinker", ",", "="}) flags = replace_all(flags, separator, " ");
    const auto words = split_words(flags);
    for (size_t i = 1; i < words.size(); ++i) {
      if (has({"--wrap", "-wrap"}, words[i - 1])) add_once(symbols, std::string(words[i]));
    }
  }
  return symbols;
}

bool defines_any(const fs::path& object, const Strings& names) {
  bool found = false;
  if (!names.empty())
    for_each_symbol(object, [&](const ElfSymbol& each) { found = found || (!each.is_local && has(names, each.name)); });
  return found;
}

bool has_initializers(const fs::path& object) {
  return std::ranges::any_of(read_elf(object).value_or(ElfFacts{}).sections, [](const std::string& name) {
    return name.starts_with(".init_array") || name.starts_with(".fini_array");
  });
}

// GCC would run the static constructors of different files in the reverse order. That shows where one reaches beyond
// its file, as when it adds itself to a list.
Paths sources_with_entangled_initializers(const CompileCommands& commands) {
  CompileCommands initializing;
  std::ranges::copy_if(commands, std::back_inserter(initializing),
                       [](const auto& each) { return has_initializers(each.object); });
  if (initializing.size() < 2) return {};
  std::map<std::string, std::set<fs::path>, std::less<>> definers;
  for (const auto& command : commands) {
    for_each_symbol(command.object, [&](const ElfSymbol& symbol) {
      // Tables of virtual functions and of types are constant.
      const bool has_state =
          symbol.is_unique ? !symbol.is_of_the_cxx_library() : !symbol.is_weak && !symbol.name.starts_with("_ZT");
      if (!symbol.is_local && has_state) definers[std::string(symbol.name)].insert(command.source);
    });
  }
  Paths sources;
  for (const auto& command : initializing) {
    const auto is_of_another = [&](const std::string& name) {
      const auto found = definers.find(name);
      return found != definers.end() && found->second.size() > found->second.count(command.source);
    };
    if (std::ranges::any_of(symbols_used_by_initializers(command.object), is_of_another))
      sources.push_back(command.source);
  }
  return sources;
}

}  // namespace

std::map<std::string, std::string> find_lto_hazards(const ProjectModel& project) {
  const CompileCommands& commands = project.compiles;
  const Strings wrapped = wrapped_symbols(project);
  const size_t common = flags_of_all(commands).size();
  std::map<std::string, std::string> hazards;
  for (const auto& command : commands) {
    // GCC merges the initializers of all files into one function, with the instructions of any of them.
    if (instruction_set_flags(command).size() > common && has_initializers(command.object))
      hazards[command.source] = "its own instruction set would reach the start-up code";
    if (gives_symbol_versions(command.object)) hazards[command.source] = "its symbol versions would be lost";
    if (defines_any(command.object, wrapped)) hazards[command.source] = "calls to it would bypass the link's --wrap";
  }
  for (const auto& source : sources_with_entangled_initializers(commands))
    hazards.try_emplace(source, "its static constructors would run in another order");
  return hazards;
}

Strings processor_flags(const CompileCommands& commands) {
  Strings flags = flags_of_all(commands);
  for (const auto& command : commands) {
    for (const char* native : {"-march=native", "-mcpu=native"}) {
      if (has(command.arguments, native)) add_once(flags, native);
    }
  }
  return flags;
}

}  // namespace pgo
