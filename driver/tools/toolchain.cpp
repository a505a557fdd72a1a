#include "driver/tools/toolchain.hpp"

#include <algorithm>
#include <set>

#include "driver/formats/elf.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/process.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// Earlier releases write .gcda files in another layout.
constexpr int oldest_gcc = 12;

// The program that fills each part: LLVM's, and GCC's.
const auto& programs_by_part() {
  static const std::map<std::string_view, std::pair<std::string, std::string>> programs{
      {parts::cc, {"clang", "gcc"}},
      {parts::cxx, {"clang++", "g++"}},
      {parts::linker, {"ld.lld", "ld"}},
      {parts::archiver, {"llvm-ar", "gcc-ar"}},
      {parts::indexer, {"llvm-ranlib", "gcc-ranlib"}},
      {parts::profile_tool, {"llvm-profdata", ""}},
      {parts::profile_runtime, {parts::profile_runtime, "libgcov.a"}}};
  return programs;
}

std::string llvm_name_of(std::string_view part) {
  return programs_by_part().contains(part) ? programs_by_part().at(part).first : std::string(part);
}

// Where GCC finds one of its own programs or files.
fs::path ask_gcc(const fs::path& gcc, const std::string& question) {
  static std::map<std::string, fs::path> answers;
  const auto [known, is_new] = answers.try_emplace(gcc.string() + question);
  if (!is_new) return known->second;
  const std::string answer(trim(query_program({gcc, question}).value_or("")));
  return known->second = Command{{answer}}.program().value_or(answer);
}

std::string how_to_install(int major) {
  return fmt::format(
      "Install LLVM {0} (Debian, Ubuntu: apt install clang-{0} clang-tools-{0} lld-{0} llvm-{0} bolt-{0} "
      "libbolt-{0}-dev "
      "libclang-rt-{0}-dev), or name its directory with --llvm.",
      major);
}

// Where clang really lives, for a link in /usr/bin as for a directory of its own.
std::optional<fs::path> real_bin(const fs::path& clang) {
  if (!is_program(clang)) return std::nullopt;
  fs::path real = fs::canonical(clang).parent_path();
  if (is_program(real / "clang")) return real;
  return std::nullopt;
}

// PATH comes first, so that it decides between two copies of one release.
Paths candidate_directories() {
  Paths found;
  const auto add = [&](const fs::path& clang) {
    const auto bin = real_bin(clang);
    if (bin && std::ranges::find(found, *bin) == found.end()) found.push_back(*bin);
  };
  const std::string search_path = environment_value("PATH").value_or("");
  for (const auto directory : split(search_path, ':')) {
    for (const auto& entry : list_directory(directory)) {
      const std::string name = entry.filename();
      if (name == "clang" || (name.starts_with("clang-") && parse_integer<int>(name.substr(6)))) add(entry);
    }
  }
  for (const char* pattern : {"usr/lib/llvm*/bin/clang", "usr/lib64/llvm*/bin/clang", "usr/lib/llvm/*/bin/clang"}) {
    for (const auto& clang : glob_files("/", pattern)) add(clang);
  }
  return found;
}

}  // namespace

std::optional<std::string> version_in(std::string_view text) {
  for (const auto word : split_words(text)) {
    const std::string_view digits = word.substr(0, word.find_first_not_of("0123456789."));
    if (contains(digits, ".") && !digits.starts_with('.')) return std::string(digits);
  }
  return std::nullopt;
}

std::vector<int> version_numbers(std::string_view version) {
  std::vector<int> numbers;
  for (const auto part : split(version, '.')) numbers.push_back(parse_integer<int>(part).value_or(0));
  return numbers;
}

std::optional<Toolchain> Toolchain::at(const fs::path& directory) {
  for (const fs::path& place : {directory / "bin", directory}) {
    if (!is_program(place / "clang")) continue;
    // A directory that has the other tools too is used as it is. A lone link to clang is followed to find them.
    const bool complete = is_program(place / "llvm-ar") && !fs::equivalent(place, "/usr/bin");
    const fs::path bin = complete ? fs::canonical(place) : real_bin(place / "clang").value_or(fs::canonical(place));
    const auto answer = query_program({bin / "clang", "-dumpversion"});
    if (const auto version = version_in(answer.value_or(""))) return Toolchain(bin, *version);
  }
  return std::nullopt;
}

std::vector<Toolchain> Toolchain::discover() {
  static std::map<Paths, std::vector<Toolchain>> known;
  const auto [entry, is_new] = known.try_emplace(candidate_directories());
  auto& [directories, found] = *entry;
  if (!is_new) return found;
  for (const auto& bin : directories) {
    const auto toolchain = at(bin);
    if (!toolchain) continue;
    const auto is_older = [&](const Toolchain& other) {
      return version_numbers(other.version()) < version_numbers(toolchain->version());
    };
    found.insert(std::ranges::find_if(found, is_older), *toolchain);
  }
  return found;
}

std::string to_string(CompilerKind kind) { return kind == CompilerKind::gcc ? "gcc" : "clang"; }

std::string title_of(CompilerKind kind) { return kind == CompilerKind::gcc ? "GCC" : "LLVM"; }

CompilerKind compiler_named(std::string_view name) { return name == "gcc" ? CompilerKind::gcc : CompilerKind::clang; }

ToolchainRequest ToolchainRequest::parse(const std::string& word) {
  const fs::path path = word;
  const bool names_gcc =
      Pattern("(^|-)gcc(-[0-9.]+)?$").is_in(path.filename().string()) && !(path.has_parent_path() && is_folder(path));
  return names_gcc ? ToolchainRequest{.gcc = word} : ToolchainRequest{.llvm = word};
}

ToolchainRequest ToolchainRequest::of_default_compiler(const std::string& command) {
  Strings words = shell_split(command);
  std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
  const auto program = words.empty() ? std::nullopt : Command{{words.back()}}.program();
  if (!program) return {};
  const fs::path real = fs::canonical(*program);
  if (contains(real.filename().string(), "clang")) return {.llvm = real.parent_path()};
  if (std::error_code none; fs::equivalent(real, find_program("gcc").value_or(""), none)) return {.gcc = "gcc"};
  ToolchainRequest named = parse(real.parent_path() / replace_all(real.filename().string(), "g++", "gcc"));
  if (!named.gcc.empty()) return named;
  // A script, or a compiler cache under the compiler's name.
  return contains(query_program({*program, "--version"}).value_or(""), "clang") ? ToolchainRequest{} : parse("gcc");
}

ToolchainRequest ToolchainRequest::overridden_by(const ToolchainRequest& other) const {
  return {other.gcc.empty() ? gcc : other.gcc, other.llvm.empty() ? llvm : other.llvm};
}

Toolchain Toolchain::choose(const ToolchainRequest& request, const Strings& wanted) {
  if (request.gcc.empty()) return choose_llvm(request.llvm, wanted);
  const fs::path gcc = Command{{request.gcc}}.program().value_or("");
  const auto version = version_in(gcc.empty() ? "" : query_program({gcc, "-dumpfullversion"}).value_or(""));
  if (!version || version_numbers(*version).front() < oldest_gcc) {
    fail(codes::missing_tool,
         version ? fmt::format("GCC {} is too old", *version)
                 : fmt::format("{} was not found, or is not a working GCC", request.gcc),
         fmt::format("Install GCC {} or later (Debian, Ubuntu: apt install g++), or name it by its path.", oldest_gcc));
  }
  Strings of_llvm = wanted;
  std::erase_if(of_llvm, [](const std::string& part) { return programs_by_part().contains(part); });
  Toolchain toolchain("", "");
  const auto add_llvm = [&] { toolchain = choose_llvm(request.llvm, of_llvm); };
  if (of_llvm.empty())
    succeeds(add_llvm);
  else
    add_llvm();
  toolchain.gcc_ = gcc;
  toolchain.gcc_version_ = *version;
  return toolchain;
}

Toolchain Toolchain::choose_llvm(const std::string& spec, const Strings& wanted) {
  const auto major = parse_integer<int>(spec);
  if (!spec.empty() && !major) {
    if (auto toolchain = at(spec)) return *toolchain;
    fail(codes::missing_tool, fmt::format("{} holds no clang that runs", spec),
         "Name the directory of an LLVM installation (the one with bin/clang), or a major version such as 19.");
  }
  std::optional<Toolchain> best;
  Strings others;
  for (const auto& toolchain : discover()) {
    if (major && toolchain.major() != *major)
      others.push_back(toolchain.version());
    else if (!best ||
             (toolchain.major() >= oldest_llvm && toolchain.missing(wanted).size() < best->missing(wanted).size()))
      best = toolchain;
  }
  if (best) return *best;
  fail(codes::missing_tool,
       fmt::format("{} was not found{}", major ? "LLVM " + spec : "clang",
                   others.empty() ? "" : "; this machine has " + join(others, ", ")),
       how_to_install(major.value_or(19)));
}

int Toolchain::major() const { return version_numbers(version()).front(); }

int Toolchain::llvm_major() const { return version_numbers(version_).front(); }

bool Toolchain::comes_with_gcc(std::string_view part) const {
  return !gcc_.empty() && programs_by_part().contains(part);
}

fs::path Toolchain::path_of(std::string_view part) const {
  if (!comes_with_gcc(part)) return bin_ / llvm_name_of(part);
  const std::string& name = programs_by_part().at(part).second;
  if (name.empty()) return {};
  if (part == parts::linker) return ask_gcc(gcc_, "-print-prog-name=" + name);
  if (part == parts::profile_runtime) return ask_gcc(gcc_, "-print-file-name=" + name);
  // The others have the same prefix and suffix as gcc itself.
  std::string file = gcc_.filename();
  return gcc_.parent_path() / file.replace(file.rfind("gcc"), 3, name);
}

std::optional<fs::path> Toolchain::find(std::string_view part) const {
  Paths found;
  if (part == parts::profile_runtime && !comes_with_gcc(part)) {
    found = glob_files(root(), fmt::format("lib*/clang/{}*/lib/*/libclang_rt.profile*.a", major()));
    std::erase_if(found, [](const fs::path& file) { return contains(file.filename().string(), "profile_"); });
  } else if (part == parts::bolt_runtime) {
    found = glob_files(root(), "lib*/libbolt_rt_instr.a");
  } else if (is_file(path_of(part))) {
    found = {path_of(part)};
  }
  if (found.empty()) return std::nullopt;
  return found.back();
}

bool Toolchain::has_configuration_file() const {
  return !glob_files(bin_, "*.cfg").empty() || !glob_files("/", "etc/clang*/*.cfg").empty();
}

std::string Toolchain::package_of(std::string_view part) const {
  if (comes_with_gcc(part)) return fmt::format("g++-{}", major());
  const std::string name = llvm_name_of(part);
  if (part == parts::profile_runtime) return fmt::format("libclang-rt-{}-dev", llvm_major());
  if (part == parts::bolt_runtime) return fmt::format("libbolt-{}-dev", llvm_major());
  if (name == "ld.lld") return fmt::format("lld-{}", llvm_major());
  if (contains(name, "bolt")) return fmt::format("bolt-{}", llvm_major());
  return fmt::format("{}-{}", name.starts_with("clang") ? "clang" : "llvm", llvm_major());
}

std::string Toolchain::identity(std::string_view part, FileHashes& hashes) const {
  const auto file = find(part);
  if (!file) return "missing";
  std::string contents = hashes.of(*file);
  // GCC's own program only starts those that do the work.
  if (comes_with_gcc(part) && part == parts::cc) {
    for (const std::string worker : {"cc1", "cc1plus", "lto1", "as"})
      contents += hashes.of(ask_gcc(gcc_, "-print-prog-name=" + worker));
  }
  // The part may not be ELF: a runtime is an archive, and a tool may be a script.
  const ElfFacts facts = read_elf(*file).value_or(ElfFacts{});
  for (const auto& library : facts.needed) {
    const fs::path own_copy = root() / "lib" / library;
    if (is_file(own_copy)) contents += hashes.of(fs::canonical(own_copy));
  }
  return hash_text(file->string() + contents);
}

Findings Toolchain::missing(const Strings& wanted) const {
  const auto is_of_llvm = [&](const std::string& part) { return !comes_with_gcc(part); };
  if (std::ranges::any_of(wanted, is_of_llvm) && llvm_major() < oldest_llvm) {
    return Findings(1, error(codes::missing_tool,
                             fmt::format("LLVM {} in {} is too old: pgo-driver needs {} or later", version_,
                                         root().string(), oldest_llvm),
                             how_to_install(19)));
  }
  Findings findings;
  for (const auto& part : std::set(wanted.begin(), wanted.end())) {
    if (find(part) || path_of(part).empty()) continue;
    if (comes_with_gcc(part)) {
      findings.push_back(error(codes::missing_tool, fmt::format("{} has no {}", name(), path_of(part).string()),
                               fmt::format("Install it (Debian, Ubuntu: apt install {}).", package_of(part))));
      continue;
    }
    findings.push_back(error(
        codes::missing_tool, fmt::format("LLVM {} in {} has no {}", version_, root().string(), llvm_name_of(part)),
        fmt::format("Install it (Debian, Ubuntu: apt install {}), or choose another LLVM with --llvm.",
                    package_of(part))));
  }
  return findings;
}

Findings Toolchain::mismatched(const Strings& wanted) const {
  Findings findings;
  for (const char* program : {parts::cxx, parts::linker, parts::profile_tool, "llvm-profgen", "llvm-bolt"}) {
    if (!has(wanted, program) || !find(program) || comes_with_gcc(program)) continue;
    const std::string file = path_of(program);
    const auto answer = query_program({file, "--version"});
    const auto version = version_in(answer.value_or(""));
    if (answer && (!version || version_numbers(*version).front() == llvm_major())) continue;
    findings.push_back(error(codes::mismatched_tools,
                             version
                                 ? fmt::format("{} is version {}, but clang beside it is {}", file, *version, version_)
                                 : fmt::format("{} --version fails", file),
                             "Use a directory whose tools all come from one release of LLVM."));
  }
  return findings;
}

}  // namespace pgo
