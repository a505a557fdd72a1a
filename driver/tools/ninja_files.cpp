#include "driver/tools/ninja_files.hpp"

#include <unordered_map>

namespace pgo::ninja {
namespace {

constexpr const char* log_name = ".ninja_log";

std::string absolute(const fs::path& directory, std::string_view path) {
  const bool is_plain = !path.starts_with('.') && !contains(path, "/.") && !contains(path, "//");
  if (!is_plain) return resolve(directory, path);
  return path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", directory.string(), path);
}

// "build OUTPUTS | MORE: RULE INPUTS | MORE || ORDER-ONLY", where "$" escapes the next character.
Edge parse_edge(const fs::path& directory, std::string_view line) {
  Edge edge;
  bool after_colon = false;
  std::string word;
  const auto end_word = [&] {
    if (word.empty() || word == "|") return;
    if (after_colon && edge.rule.empty())
      edge.rule = word;
    else
      (after_colon ? edge.inputs : edge.outputs).push_back(absolute(directory, word));
  };
  for (size_t at = 0; at < line.size(); ++at) {
    if (line.substr(at).starts_with("${")) {
      // CMake's only variable here is the build directory, which `absolute` adds.
      at = std::min(line.find('}', at), line.size());
    } else if (line[at] == '$' && at + 1 < line.size()) {
      word += line[++at];
    } else if (line[at] != ' ' && (line[at] != ':' || after_colon)) {
      word += line[at];
    } else if (word == "||") {
      return edge;
    } else {
      end_word();
      word.clear();
      after_colon = after_colon || line[at] == ':';
    }
  }
  end_word();
  return edge;
}

bool is_custom_command(std::string_view line) {
  return line.starts_with("  COMMAND = ") || line.starts_with("  POST_BUILD = ") || line.starts_with("  PRE_LINK = ");
}

// "START END MTIME OUTPUT HASH", with tabs. Empty for the header.
std::string output_in(const fs::path& directory, std::string_view log_line) {
  const auto fields = split(log_line, '\t');
  return fields.size() < 5 ? "" : absolute(directory, fields[3]);
}

std::set<std::string> logged_outputs(const fs::path& directory, const std::set<std::string_view>& skipped_lines) {
  std::set<std::string> outputs;
  if (!is_file(directory / log_name)) return outputs;
  for_each_line(directory / log_name, [&](std::string_view line) {
    if (!skipped_lines.contains(line)) outputs.insert(output_in(directory, line));
  });
  outputs.erase("");
  return outputs;
}

}  // namespace

std::vector<Edge> read_edges(const fs::path& directory) {
  std::vector<Edge> edges;
  // A link's line can be longer than `for_each_line` allows.
  const std::string text = read_file(directory / "build.ninja");
  for (const auto line : split_lines(text)) {
    if (line.starts_with("build ")) edges.push_back(parse_edge(directory, line.substr(6)));
    if (is_custom_command(line) && contains(line, "objcopy")) edges.back().runs_objcopy = true;
  }
  return edges;
}

std::string custom_commands(const fs::path& directory) {
  std::string commands;
  for_each_line(directory / "build.ninja", [&](std::string_view line) {
    if (is_custom_command(line)) commands.append(line).append("\n");
  });
  return commands;
}

std::map<std::string, Strings> read_dependents(Runner& runner, const fs::path& directory) {
  Command query{{"ninja", "-C", directory, "-t", "deps"}};
  query.output = runner.new_log("ninja-deps-answer");
  require_success(runner.inspect("ninja-deps", query));
  std::unordered_map<std::string, Strings> as_written;
  std::string output;
  for_each_line(query.output, [&](std::string_view line) {
    if (line.starts_with("    "))
      as_written[std::string(line.substr(4))].push_back(output);
    else if (!line.empty())
      output = absolute(directory, line.substr(0, line.rfind(": #deps ")));
  });
  fs::remove(query.output);
  std::map<std::string, Strings> dependents;
  for (const auto& [file, outputs] : as_written) append(dependents[absolute(directory, file)], outputs);
  return dependents;
}

std::set<std::string> built_outputs(const fs::path& directory) { return logged_outputs(directory, {}); }

LogMark::LogMark(const fs::path& directory) : directory_(directory), text_(read_if_exists(directory / log_name)) {}

// Ninja now and then rewrites its log in another order, so the new lines need not be the last ones.
std::set<std::string> LogMark::outputs_built_since() const {
  const auto lines = split_lines(text_);
  return logged_outputs(directory_, std::set(lines.begin(), lines.end()));
}

void forget_outputs(const fs::path& directory, const std::set<std::string>& outputs) {
  if (outputs.empty() || !is_file(directory / log_name)) return;
  AtomicFile log(directory / log_name);
  for_each_line(directory / log_name, [&](std::string_view line) {
    if (!outputs.contains(output_in(directory, line))) log.write(fmt::format("{}\n", line));
  });
  log.commit();
}

}  // namespace pgo::ninja
