#include "driver/init/typed_workload.hpp"

#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr size_t held_back_one_in = 4;

bool is_shell_text(const std::string& text) { return text.find_first_of(";&|<>*?$`~") != std::string::npos; }

std::string program_variable(const std::string& target) {
  std::string variable = target.empty() ? "PGO_BINARY" : "PGO_BINARY_" + target;
  std::ranges::replace_if(variable, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("\"${}\"", variable);
}

bool names_a_file_in(const fs::path& directory, const std::string& text) {
  return std::ranges::any_of(shell_split(text), [&](const std::string& word) {
    const std::string path = word.substr(word.find('=') + 1);
    if (path.empty() || path.starts_with('/')) return false;
    return is_file(directory / path) || is_folder(directory / path) ||
           (contains(path, "*") && !glob_files(directory, path).empty());
  });
}

Json plain_workload(const std::string& text, const std::string& target) {
  if (contains(text, "PGO_BINARY")) return Json::object({{"shell", text}});
  if (is_shell_text(text)) return Json::object({{"shell", program_variable(target) + " " + text}});
  Strings words{target.empty() ? "${binary}" : fmt::format("${{binary:{}}}", target)};
  append(words, shell_split(text));
  return Json::object({{"run", words}});
}

// Splits the inputs between training and the benchmark. The last word must be a glob, whose files go into one run, or a
// directory, whose files get a run each. After an option, a directory needs a final slash, since it may be that
// option's value.
std::optional<TypedWorkloads> hold_back(const std::string& text, const std::string& target, const fs::path& directory) {
  Strings words = shell_split(text);
  if (words.empty() || text.find_first_of(";&|<>$`~") != std::string::npos) return std::nullopt;
  const std::string last = words.back();
  words.pop_back();
  const bool is_glob = contains(last, "*") && text.ends_with(last) && !contains(last, " ");
  const bool is_directory = is_folder(directory / last) && (last.ends_with('/') || words.empty());
  if ((!is_glob && !is_directory) || is_shell_text(join(words, " "))) return std::nullopt;
  const Paths entries = is_glob ? glob_files(directory, last) : list_directory(directory / last);
  const size_t step = std::min(held_back_one_in, entries.size());
  if (step < 2 || !std::ranges::all_of(entries, is_file)) return std::nullopt;

  const std::string files = is_glob ? last : shell_quote((fs::path(last) / "").string()) + "*";
  const std::string program = program_variable(target) + (words.empty() ? "" : " " + shell_join(words));
  const auto workload = [&](const char* skipped_if) {
    const std::string loop =
        fmt::format("n=0; for f in {}; do [ $(((n += 1) % {})) {} 0 ] || ", files, step, skipped_if);
    return Json::object({{"shell", loop + (is_glob ? fmt::format(R"(set -- "$@" "$f"; done; {} "$@")", program)
                                                   : program + R"( "$f" || exit; done)")},
                         {"repeatable", true}});
  };
  return TypedWorkloads{workload("="), workload("!="),
                        fmt::format("One in {} of the files in {} is held back for the benchmark.", step, last)};
}

}  // namespace

TypedWorkloads typed_workloads(const std::string& train, const std::string& test, const std::string& target,
                               const fs::path& typed_in, const fs::path& recipe_directory) {
  const auto directory_of = [&](const std::string& text) {
    return names_a_file_in(typed_in, text) ? typed_in : recipe_directory;
  };
  const auto halves = test.empty() ? hold_back(train, target, directory_of(train)) : std::nullopt;
  TypedWorkloads workloads = halves.value_or(
      TypedWorkloads{plain_workload(train, target), test.empty() ? Json() : plain_workload(test, target)});
  for (const auto& [workload, text] : {std::pair{&workloads.train, train}, {&workloads.test, halves ? train : test}}) {
    if (directory_of(text) != recipe_directory)
      workload->set("cwd", replace_all(typed_in.lexically_relative(recipe_directory).string(), "${", "$${"));
  }
  return workloads;
}

TypedWorkloads typed_server(const TypedServer& server, const std::string& train, const std::string& test,
                            const std::string& target, const fs::path& typed_in, const fs::path& recipe_directory) {
  const auto shell = [](const std::string& text) { return Strings{"sh", "-c", replace_all(text, "${", "$${")}; };
  const Json start = plain_workload(server.arguments, target);
  const auto workload = [&](const std::string& client) {
    Json json = Json::object({{"serve", start.has_key("run") ? start["run"] : Json(shell(start["shell"].text()))},
                              {"ready", Json::object({{"port", server.port}})},
                              {"client", shell(client)}});
    if (typed_in != recipe_directory && names_a_file_in(typed_in, server.arguments + " " + client))
      json.set("cwd", replace_all(typed_in.lexically_relative(recipe_directory).string(), "${", "$${"));
    return json;
  };
  return {workload(train), test.empty() ? Json() : workload(test)};
}

}  // namespace pgo
