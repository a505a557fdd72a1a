#include "stages/install/static_libraries.hpp"

#include <algorithm>

#include "driver/formats/elf.hpp"
#include "driver/project/compiler_call.hpp"
#include "driver/project/project_model.hpp"
#include "driver/tools/objcopy.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr std::string_view bitcode_magic = "BC\xC0\xDE";

bool is_bitcode(const fs::path& file) { return read_file(file, bitcode_magic.size()) == bitcode_magic; }

// The flags of a compile that still matter once the front end and the profile have done their work.
Strings back_end_flags(const Strings& arguments) {
  const auto starts_with_any = [](const std::string& flag, std::initializer_list<const char*> starts) {
    return std::ranges::any_of(starts, [&](const char* start) { return flag.starts_with(start); });
  };
  return without_arguments(arguments, [&](const Argument& each) {
    return !starts_with_any(each[0], {"-O", "-f", "-m", "-g", "--target="}) ||
           starts_with_any(each[0], {"-flto", "-ffat-lto", "-fprofile-", "-fcs-profile", "-fsanitize",
                                     "-fwhole-program", "-fvirtual-function", "-fmodule", "-gsplit"});
  });
}

class BitcodeCompiler {
 public:
  BitcodeCompiler(const fs::path& build, const Workspace& workspace) : workspace_(workspace) {
    // Archive members are matched to their objects by content, since names can repeat.
    for (const auto& command : read_compile_commands(build)) {
      if (is_file(command.object))
        flags_by_hash_[workspace.hashes.of(command.object)] = back_end_flags(command.arguments);
    }
  }

  // In place. Bitcode that this build did not compile is installed on purpose, and stays. Returns whether any changed.
  bool compile(const Paths& objects) const {
    std::vector<std::pair<std::string, Command>> commands;
    for (const auto& object : objects) {
      const auto flags = is_bitcode(object) ? flags_by_hash_.find(hash_file(object)) : flags_by_hash_.end();
      if (flags == flags_by_hash_.end()) continue;
      Command command{{require_tool("clang", workspace_)}};
      append(command.argv, flags->second);
      append(command.argv, {"-w", "-Qunused-arguments", "-c", "-x", "ir", object, "-o", object});
      commands.emplace_back(fmt::format("bitcode-{}", commands.size()), std::move(command));
    }
    for (const auto& run : workspace_.runner.run_all(commands, static_cast<size_t>(workspace_.runner.jobs()))) {
      require_success(run);
      fs::remove(run.log);
    }
    return !commands.empty();
  }

  bool compile_archive(const fs::path& archive) const {
    const fs::path directory = fresh_directory(workspace_.directory / "members");
    const Paths members = extract(archive, directory);
    const bool had_fat_members = drop_bitcode_of_fat_objects(members);
    const bool changed = compile(members) || had_fat_members;
    if (changed) {
      Command command{{require_tool("llvm-ar", workspace_), "qcsD", directory / "new.a"}};
      append(command.argv, {members.begin(), members.end()});
      workspace_.runner.require("archive", command);
      fs::permissions(directory / "new.a", fs::status(archive).permissions());
      fs::rename(directory / "new.a", archive);
      workspace_.runner.journal(shell_join({"mv", directory / "new.a", archive}));
    }
    remove_tree(directory);
    return changed;
  }

 private:
  // Such an object has its machine code already.
  bool drop_bitcode_of_fat_objects(const Paths& objects) const {
    bool has_dropped = false;
    for (const auto& object : objects) {
      if (!read_elf(object).value_or(ElfFacts{}).has_section(".llvm.lto") ||
          !flags_by_hash_.contains(hash_file(object)))
        continue;
      objcopy({"--remove-section=.llvm.lto"}, object, object, workspace_);
      has_dropped = true;
    }
    return has_dropped;
  }

  // In their order. The second member of one name goes into the subdirectory "2", and so on.
  Paths extract(const fs::path& archive, const fs::path& directory) const {
    const fs::path ar = require_tool("llvm-ar", workspace_);
    const ToolRun listing = workspace_.runner.inspect("members", {{ar, "t", archive}});
    require_success(listing);
    Paths members;
    std::map<std::string, size_t> seen;
    std::map<size_t, Strings> by_instance;
    for_each_line(listing.log, [&](std::string_view name) {
      const size_t instance = ++seen[std::string(name)];
      by_instance[instance].emplace_back(name);
      members.push_back(directory / std::to_string(instance) / name);
    });
    for (const auto& [instance, names] : by_instance) {
      Command command{.argv = {ar, "xN", std::to_string(instance), archive},
                      .cwd = fresh_directory(directory / std::to_string(instance))};
      append(command.argv, names);
      workspace_.runner.journal(shell_join({"mkdir", "-p", command.cwd}));
      workspace_.runner.require("extract", command);
    }
    return members;
  }

  const Workspace& workspace_;
  std::map<std::string, Strings> flags_by_hash_;
};

// GCC's linker plug-in would take it up even without -flto, and fail in any other release.
bool drop_gcc_bytecode(const fs::path& file, Runner& runner) {
  const std::string bytes = read_file(file);
  // The project's own flags may have left out the machine code.
  if (!contains(bytes, ".gnu.lto_.opts") || contains(bytes, "__gnu_lto_slim")) return false;
  runner.require("bytecode", {{"objcopy", "-D", "-R", ".gnu.lto_*", "-R", ".gnu.debuglto_*", file}});
  return true;
}

}  // namespace

bool is_static_library(const fs::path& file) { return file.extension() == ".a" && read_file(file, 8) == "!<arch>\n"; }

void compile_bitcode(StagedTree& staged, const fs::path& build, const Workspace& workspace) {
  std::optional<BitcodeCompiler> compiler;
  for (const auto& file : staged.files()) {
    const bool is_archive = is_static_library(file);
    if ((is_archive || (file.extension() == ".o" && read_elf(file))) && drop_gcc_bytecode(file, workspace.runner))
      staged.changed.insert(file.lexically_relative(staged.root));
    if (is_archive ? !contains(read_file(file), bitcode_magic) : file.extension() != ".o" || !is_bitcode(file))
      continue;
    if (!compiler) compiler.emplace(build, workspace);
    workspace.runner.progress().activity("compiling the bitcode in " + file.filename().string());
    if (is_archive ? compiler->compile_archive(file) : compiler->compile({file}))
      staged.changed.insert(file.lexically_relative(staged.root));
  }
}

}  // namespace pgo
