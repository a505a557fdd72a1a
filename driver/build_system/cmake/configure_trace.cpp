#include "driver/build_system/cmake/configure_trace.hpp"

#include <algorithm>

#include "driver/build_system/ambient_inputs.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

using Kind = Observations::Kind;

// Most lines of a trace are of no interest, and parsing them all would take longer than configuring.
bool may_read(std::string_view command, std::string_view line) {
  if (command == "if" || command == "elseif") return contains(line, "\"EXISTS\"") || contains(line, "\"IS_DIRECTORY\"");
  static const Strings reading{"file", "include", "execute_process", "aux_source_directory", "try_compile", "try_run"};
  return command.starts_with("find_") || has(reading, command);
}

class TraceReader {
 public:
  TraceReader(const cmake::Configuration& configuration, fs::path original, FileHashes& hashes)
      : configuration_(configuration), original_(std::move(original)), hashes_(hashes) {}

  void read(std::string_view line) {
    const std::string_view file = between(line, R"("file":")", R"(","frame")");
    if (file != last_file_) enter(last_file_ = file);
    std::string command(between(line, R"("cmd":")", "\""));
    std::ranges::transform(command, command.begin(), [](unsigned char c) { return std::tolower(c); });
    // A line that was cut short is one with a huge list in it.
    if (!may_read(command, line) || !line.ends_with('}')) return;
    Strings arguments;
    for (const auto& argument : parse_json(std::string(line)).value["args"].texts()) {
      for (const auto item : split(argument, ';')) {
        if (!item.empty()) arguments.emplace_back(item);
      }
    }
    if (!arguments.empty()) note(command, arguments);
  }

  Observations finish() {
    for (const char* prefix : {"/usr", "/usr/local"}) add_prefix(prefix);
    const auto defined = configuration_.defines.find("CMAKE_PREFIX_PATH");
    const std::string prefixes = replace_all(environment_value("CMAKE_PREFIX_PATH").value_or(""), ":", ";") + ";" +
                                 (defined == configuration_.defines.end() ? "" : defined->second);
    for (const auto prefix : split(prefixes, ';')) add_prefix(prefix);
    return std::move(reads_);
  }

 private:
  void enter(const std::string& quoted_file) {
    const fs::path file = parse_json("\"" + quoted_file + "\"").value.text();
    // Relative paths start at the directory of the CMakeLists.txt that is being read, also inside an included file.
    if (file.filename() == "CMakeLists.txt" && !is_generated(file)) directory_ = file.parent_path();
    if (!entered_.insert(file).second || is_generated(file) || !is_file(file)) return;
    add(Kind::file, file);
    const std::string text = read_file(file);
    for (size_t at = text.find("ENV{"); at != std::string::npos; at = text.find("ENV{", at + 1)) {
      const std::string name(between(std::string_view(text).substr(at), "{", "}"));
      if (!contains(name, "$") && !is_volatile_variable(name) && !configuration_.env.contains(name))
        reads_.add(Kind::variable, name, hashes_);
    }
  }

  void note(const std::string& command, const Strings& arguments) {
    if (command == "file") {
      note_file_command(arguments);
    } else if (command == "aux_source_directory") {
      add(Kind::glob, resolve(directory_, arguments[0]) / "*.c*");
    } else if (command == "if" || command == "elseif") {
      for (size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i - 1] == "EXISTS" || arguments[i - 1] == "IS_DIRECTORY")
          add(Kind::exists, resolve(directory_, arguments[i]));
      }
    } else if (command == "include") {
      if (has(arguments, "OPTIONAL")) add(Kind::exists, resolve(directory_, arguments[0]));
    } else if (command.starts_with("find_")) {
      note_search(arguments);
    } else {
      note_program(arguments);
      if (command == "execute_process") note_directories(arguments);
    }
  }

  void note_search(const Strings& arguments) {
    for (const fs::path place : arguments) {
      add_prefix(place);
      if (!place.is_absolute() || !is_busy(place)) continue;
      for (const auto& name : arguments | std::views::drop(1)) {
        if (!name.starts_with('/')) add(Kind::exists, place / name);
      }
    }
  }

  // The program may list them.
  void note_directories(const Strings& arguments) {
    for (const auto& argument : arguments) {
      const fs::path directory = resolve(directory_, argument);
      if (is_folder(directory) && is_within(directory, configuration_.source) && !is_busy(directory))
        add(Kind::listing, directory);
    }
  }

  // The source's top directory also gathers logs and results, as the home and the temporary directory do.
  bool is_busy(const fs::path& directory) const {
    return is_within(configuration_.source, directory) || (is_folder(directory) && watchable({directory}).empty());
  }

  void note_file_command(const Strings& arguments) {
    const std::string& verb = arguments[0];
    static const Strings reading{"READ", "STRINGS", "SIZE", "MD5", "SHA1", "SHA256", "SHA512", "COPY_FILE"};
    if (has(reading, verb) && arguments.size() > 1) add(Kind::file, resolve(directory_, arguments[1]));
    if (!verb.starts_with("GLOB") && verb != "COPY") return;
    for (size_t i = verb == "COPY" ? 1 : 2; i < arguments.size() && arguments[i] != "DESTINATION"; ++i) {
      if (arguments[i] == "RELATIVE" || arguments[i] == "LIST_DIRECTORIES") {
        ++i;
        continue;
      }
      const fs::path pattern = resolve(directory_, arguments[i]);
      add(Kind::glob, verb == "GLOB_RECURSE" ? pattern.parent_path() / "**" / pattern.filename() : pattern);
      if (verb != "COPY") continue;
      for (const auto& file : glob_files("/", pattern, holds_no_inputs)) add(Kind::file, file);
    }
  }

  void note_program(const Strings& arguments) {
    for (const auto& argument : arguments) {
      const std::string_view program = std::string_view(argument).substr(0, argument.find(' '));
      if (program == "git" || program.ends_with("/git")) reads_.add(Kind::revision, original_, hashes_);
      // Installed programs are large, and rarely what decides the answer.
      if (const fs::path file = resolve(directory_, argument); is_file(file) && !is_within(file, "/usr"))
        add(Kind::file, file);
    }
  }

  // A library that is installed later shows as a new name in one of these directories.
  void add_prefix(const fs::path& prefix) {
    if (!prefix.is_absolute() || is_generated(prefix) || !prefixes_.insert(prefix).second) return;
    const std::string libraries = fmt::format("lib/{}-linux-gnu", host_architecture());
    for (const std::string& below : Strings{"include", "lib", "lib64", libraries, "lib/cmake", "lib/pkgconfig"})
      add(Kind::listing, prefix / below);
    if (!is_busy(prefix)) add(Kind::listing, prefix);
  }

  // Below the stage's directory, where only the driver and CMake write.
  bool is_generated(const fs::path& path) const {
    const fs::path stage = configuration_.build.parent_path();
    return is_within(path, stage) && !is_within(path, stage / "source");
  }

  void add(Kind kind, const fs::path& path) {
    if (!is_generated(path) && !is_within(path, "/proc") && !is_within(path, "/sys")) reads_.add(kind, path, hashes_);
  }

  const cmake::Configuration& configuration_;
  fs::path original_;
  FileHashes& hashes_;
  fs::path directory_ = configuration_.source;
  std::string last_file_;
  std::set<fs::path> entered_;
  std::set<fs::path> prefixes_;
  Observations reads_;
};

}  // namespace

Observations read_configure_trace(const fs::path& trace, const cmake::Configuration& configuration,
                                  const fs::path& original, FileHashes& hashes) {
  TraceReader reader(configuration, original, hashes);
  for_each_line(trace, [&](std::string_view line) { reader.read(line); });
  return reader.finish();
}

}  // namespace pgo
