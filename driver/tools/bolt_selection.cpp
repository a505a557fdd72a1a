#include "driver/tools/bolt_selection.hpp"

#include "driver/formats/elf.hpp"
#include "driver/formats/profile_counts.hpp"

namespace pgo::bolt {
namespace {

// BOLT matches each name to skip against every function as a regex. Beyond this many, a list to keep is faster.
constexpr size_t most_names_to_skip = 64;

std::string skip_flag(std::string_view symbol) {
  return fmt::format("-skip-funcs={}(/.*)?", replace_all(replace_all(symbol, "$", "[$]"), ".", "[.]"));
}

// BOLT numbers the local symbols of one name: "f/1", "f/2".
std::string list_all_but(const std::set<std::string>& skipped, const fs::path& binary) {
  std::map<std::string, size_t> locals;
  std::string list = "no-such-function\n";
  for_each_symbol(binary, [&](const ElfSymbol& symbol) {
    const std::string name(symbol.name);
    if (skipped.contains(name)) return;
    list += symbol.is_local ? fmt::format("{}/{}\n", name, ++locals[name]) : name + "\n";
  });
  return list;
}

}  // namespace

Strings functions_of(const fs::path& binary) {
  std::set<std::string> names;
  for_each_symbol(binary, [&](const ElfSymbol& symbol) {
    if (symbol.is_function && !bare_symbol(symbol.name).empty()) names.emplace(bare_symbol(symbol.name));
  });
  return {names.begin(), names.end()};
}

Selection select_functions(const fs::path& binary, const Strings& excluded, const fs::path& list_file) {
  // LLVM 19 stops at these functions, and LLVM 22 passes over them in silence.
  const Strings unmovable = functions_with_relocated_labels(binary);
  std::set<std::string> skipped(unmovable.begin(), unmovable.end());
  if (const FunctionNames names(excluded); !names.empty()) {
    std::set<uint64_t> addresses;
    for_each_symbol(binary, [&](const ElfSymbol& symbol) {
      if (symbol.is_function && names.includes(symbol.name)) addresses.insert(symbol.address);
    });
    // A function must not slip through under an alias.
    for_each_symbol(binary, [&](const ElfSymbol& symbol) {
      if (!symbol.name.empty() && addresses.contains(symbol.address)) skipped.emplace(symbol.name);
    });
  }

  Selection selection;
  if (excluded.size() <= most_names_to_skip) {
    for (const auto& symbol : skipped) selection.flags.push_back(skip_flag(symbol));
  } else {
    write_file(list_file, list_all_but(skipped, binary));
    selection.flags.push_back("-funcs-file-no-regex=" + list_file.string());
  }
  if (unmovable.empty()) return selection;
  Strings readable;
  for (const auto& function : unmovable) readable.push_back(readable_name(function));
  selection.findings.push_back(
      warning(codes::skipped_functions,
              fmt::format("BOLT leaves {} in {} as it is, because of a computed goto in position-independent code",
                          join_some(readable), binary.filename().string()),
              "If the function is hot and in an executable, build with "
              "\"flags\": [\"-fno-pie\"] and \"link_flags\": [\"-no-pie\"]."));
  return selection;
}

Findings check_excluded(const Strings& excluded, const Paths& binaries) {
  if (excluded.empty()) return {};
  Strings functions;
  for (const auto& binary : binaries) append(functions, functions_of(binary));
  const Strings unknown = FunctionNames(excluded).unknown_among(functions);
  if (unknown.empty()) return {};
  return {warning(codes::unknown_function, fmt::format("exclude.bolt: the binaries have no {}", join_some(unknown)),
                  "Correct the name. If the compiler has inlined the function, name its callers.")};
}

}  // namespace pgo::bolt
