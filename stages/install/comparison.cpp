#include "stages/install/comparison.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/model/observations.hpp"
#include "driver/util/pattern.hpp"
#include "stages/install/binary_edits.hpp"
#include "stages/install/static_libraries.hpp"

namespace pgo {
namespace {

using Names = std::set<std::string>;

struct Differences {
  Strings losses;
  Strings gains;

  auto operator<=>(const Differences&) const = default;

  void compare(const Names& ours, const Names& usual, std::string_view noun, bool reports_gains = true) {
    Strings lacking;
    Strings added;
    std::ranges::set_difference(usual, ours, std::back_inserter(lacking));
    std::ranges::set_difference(ours, usual, std::back_inserter(added));
    if (!lacking.empty()) losses.push_back(fmt::format("lacks the {} {}", noun, join_some(lacking, 3)));
    if (!added.empty() && reports_gains)
      gains.push_back(fmt::format("has the {} {} as well", noun, join_some(added, 3)));
  }
};

// Files under .build-id are left out, since their names differ in every build.
Names file_names(const StagedTree& staged) {
  Names names;
  for (const auto& entry : fs::recursive_directory_iterator(staged.top)) {
    if (!fs::is_directory(entry.symlink_status()) && !contains(entry.path().string(), "/.build-id/"))
      names.insert(entry.path().lexically_relative(staged.root));
  }
  return names;
}

// The headers and libraries that configuring found, as config.h and its like record them.
Names configured_features(const Tree& tree) {
  static const Pattern found(R"(^#\s*define\s+(\w*HAVE_(\w+_H|LIB\w+))\b\s*1?\s*$)");
  // Each compiler has headers of its own for its intrinsics.
  static const Pattern of_a_compiler("INTRIN|_ARM_|UNWIND|SANITIZER|CPUID");
  Names names;
  for (const auto& file : files_below(tree.origin.build_directory, holds_no_inputs)) {
    if (file.extension() != ".h" || !contains(file.filename().string(), "conf") || !is_file(file)) continue;
    for_each_line(file, [&](std::string_view line) {
      if (const auto match = found.find(line); !match.empty() && !of_a_compiler.is_in(match[1]))
        names.emplace(match[1]);
    });
  }
  return names;
}

// Empty for the temporaries and the dispatchers that only GCC names. It alone also gives an abstract class a
// constructor for whole objects, which nothing can call, so the one for bases stands for both.
std::string name_with_any_compiler(std::string_view name) {
  static const Pattern only_with_gcc(R"(^_Z(GR|\d+_Z))");
  static const Pattern constructor("^_ZN.*C(1)[BEI]");
  if (only_with_gcc.is_in(name)) return "";
  std::string result(name);
  if (const auto match = constructor.find(name); !match.empty())
    result.at(static_cast<size_t>(match[1].data() - name.data())) = '2';
  return result;
}

// Without the weak ones. Nothing for an archive of another machine.
Names symbols_of_archive(const fs::path& archive, Runner& runner) {
  const ToolRun run = runner.inspect("nm", {{"nm", "--extern-only", "--defined-only", "--portability", archive}});
  Names names;
  for_each_line(run.log, [&](std::string_view line) {
    const auto words = split_words(line);
    if (words.size() > 2 && has({"T", "D", "B", "R", "C", "i"}, words[1]))
      names.insert(name_with_any_compiler(words[0]));
  });
  names.erase("");
  return names;
}

// Plug-ins do not see each other's symbols, and yet GCC has them share the variables of inline functions. LTO and clang
// give each its own.
Names variables_that_plug_ins_share(const StagedTree& staged) {
  const Paths files = staged.linked_files();
  Names needed;
  for (const auto& file : files) std::ranges::copy(require_elf(file).needed, std::inserter(needed, needed.end()));
  std::map<std::string, int> holders;
  for (const auto& file : files) {
    const ElfFacts facts = require_elf(file);
    const bool is_where_linkers_look = file.filename().string().starts_with("lib") &&
                                       mentions(file.parent_path().filename().string(), "^lib(32|64)?$|-linux-");
    const bool is_plug_in = !facts.has_interpreter && !is_where_linkers_look &&
                            !needed.contains(facts.soname.empty() ? file.filename().string() : facts.soname);
    const auto count = [&](const ElfSymbol& symbol) {
      if (is_plug_in && symbol.is_unique && symbol.is_writable && !symbol.is_of_the_cxx_library())
        ++holders[std::string(symbol.name)];
    };
    for_each_symbol(file, count, SymbolTable::exported);
  }
  Names names;
  for (const auto& [name, count] : holders) {
    if (count > 1) names.insert(name);
  }
  return names;
}

Names exported_symbols(const fs::path& file, bool is_program) {
  static const Strings of_the_linker{
      "_init", "_fini", "_start", "_end", "_edata", "__bss_start", "_dl_relocate_static_pie"};
  Names names;
  const auto add = [&](const ElfSymbol& symbol) {
    // Weak symbols are inline functions and templates, of which every user has a copy. A program exports a variable
    // only for a copy relocation, which varies with the code. GNU ld makes a symbol of each version's name.
    if (symbol.is_local || symbol.is_weak || (is_program && !symbol.is_function) || symbol.name == symbol.version ||
        has(of_the_linker, symbol.name))
      return;
    const std::string name = name_with_any_compiler(symbol.name);
    if (!name.empty()) names.insert(fmt::format("{}{}{}", name, symbol.version.empty() ? "" : "@", symbol.version));
  };
  for_each_symbol(file, add, SymbolTable::exported);
  return names;
}

Names needed_libraries(const ElfFacts& facts) {
  Names names(facts.needed.begin(), facts.needed.end());
  std::erase_if(names, is_of_the_compilers_runtime);
  return names;
}

Names properties_of(const ElfFacts& facts) {
  const auto is_fortified = [](const std::string& name) { return name.starts_with("__") && name.ends_with("_chk"); };
  Names names(facts.control_flow_marks.begin(), facts.control_flow_marks.end());
  for (const auto& [name, holds] : {std::pair{"RELRO", facts.has_relro},
                                    {"immediate binding", facts.binds_now},
                                    {"position independence", facts.position_independent},
                                    {"non-executable stack", !facts.executable_stack},
                                    {"stack protector", has(facts.imports, "__stack_chk_fail")},
                                    {"FORTIFY_SOURCE", std::ranges::any_of(facts.imports, is_fortified)},
                                    {"debug information", facts.has_debug_info() || !facts.debug_link.empty()}}) {
    if (holds) names.insert(name);
  }
  if (!facts.soname.empty()) names.insert("soname " + facts.soname);
  return names;
}

// A library that a lever or the recipe adds may be there for what it does as it loads.
bool links_as_the_project_says(const Tree& tree) {
  const Optimization& added = tree.origin.optimization;
  return !tree.origin.is_relinked_on_purpose &&
         !contains(join(concatenated({added.link_flags, added.program_link_flags}), " "), "no-as-needed");
}

Differences compare_binaries(const fs::path& file, const fs::path& reference, bool is_relinked_on_purpose) {
  const auto ours = read_elf(file);
  const auto usual = read_elf(reference);
  if (!ours || !usual || !usual->linked || usual->is_debug_file) return {};
  if (is_relinked_on_purpose && usual->has_interpreter) return {};
  Differences differences;
  // More hardening, or AutoFDO's line tables, do no harm.
  differences.compare(properties_of(*ours), properties_of(*usual), "property", false);
  differences.compare(needed_libraries(*ours), needed_libraries(*usual), "needed library");
  differences.compare(exported_symbols(file, usual->has_interpreter),
                      exported_symbols(reference, usual->has_interpreter), "exported symbol");
  return differences;
}

}  // namespace

Findings match_reference(const DeliveryRequest& request, StagedTree& staged, const std::string& reference_stage,
                         const Workspace& workspace) {
  // The reference install is not part of the result, so it stays out of the journal.
  Runner runner(workspace.directory / "logs" / "reference", workspace.runner.progress(), workspace.runner.jobs());
  const Workspace apart{workspace.directory, workspace.shared, workspace.toolchain, runner, workspace.hashes};
  const Tree& plain = request.references.at(reference_stage);
  const StagedTree reference = stage_install(plain, request.prefix, request.options.components,
                                             workspace.directory / "reference", !request.destdir.empty(), apart);
  strip_like_reference(staged, reference, workspace);
  if (links_as_the_project_says(request.tree) && compiler_of(request.tree) != compiler_of(plain))
    drop_unused_libraries(staged, reference, workspace);

  Findings findings;
  const auto report = [&](const std::string& subject, const Differences& differences) {
    const Strings all = concatenated({differences.losses, differences.gains});
    if (all.empty()) return;
    findings.push_back(make_finding(
        differences.losses.empty() ? Severity::warning : request.severity_of_a_loss(), codes::install_differs,
        fmt::format("compared with the install of \"{}\", {} {}", reference_stage, subject, join(all, "; it ")),
        "`pgo-driver plan` shows the flags of both stages. If the difference is what you want, give the install stage "
        "the gate \"same_install\": false."));
  };
  Differences of_the_tree;
  of_the_tree.compare(file_names(staged), file_names(reference), "file");
  of_the_tree.compare(configured_features(request.tree), configured_features(plain), "feature", false);
  of_the_tree.compare(variables_that_plug_ins_share(staged), variables_that_plug_ins_share(reference),
                      "variable, shared between plug-ins,", false);
  report("the installed tree", of_the_tree);
  // One cause often shows in every program, and is told once.
  std::map<Differences, Strings> files_that_differ;
  for (const auto& file : staged.files()) {
    const fs::path name = file.lexically_relative(staged.root);
    const fs::path usual = resolve(reference.root, name);
    Differences differences = compare_binaries(file, usual, request.tree.origin.is_relinked_on_purpose);
    if (is_static_library(file) && is_file(usual))
      differences.compare(symbols_of_archive(file, runner), symbols_of_archive(usual, runner), "symbol", false);
    files_that_differ[differences].push_back(name);
  }
  for (const auto& [differences, names] : files_that_differ)
    report(fmt::format("{}the installed {}", names.size() > 1 ? "each of " : "", join_some(names, 3)), differences);
  remove_tree(reference.top);
  return findings;
}

}  // namespace pgo
