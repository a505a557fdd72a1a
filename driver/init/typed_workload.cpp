#include "driver/engine/rehearsal.hpp"
#include "driver/init/first_recipe.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/process.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr size_t held_back_one_in = 4;
constexpr size_t most_held_back_cases = 6;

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

// As in "-o DIR/" and "FILE DIR/". A run for each file of such a directory would overwrite them all.
bool may_precede_an_output(const Strings& words, const fs::path& directory) {
  return mentions(words.back(), "^(-[odtCOD]|--?(out|dest|target|dir|to|save|write|export).*)$") ||
         std::ranges::any_of(words, [&](const std::string& word) { return fs::exists(directory / word); });
}

Paths matches_of_the_shell(const std::string& pattern, const fs::path& directory) {
  const std::string names =
      query_program({"sh", "-c", R"(cd "$0" && printf '%s\n' )" + pattern, directory}).value_or("");
  Paths matches;
  for (const auto name : split_lines(names)) matches.push_back(directory / name);
  return matches;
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
  const bool is_directory = is_folder(directory / last) &&
                            (words.empty() || (last.ends_with('/') && !may_precede_an_output(words, directory)));
  if ((!is_glob && !is_directory) || is_shell_text(join(words, " "))) return std::nullopt;
  const std::string files = is_glob ? last : shell_quote((fs::path(last) / "").string()) + "*";
  const Paths entries = matches_of_the_shell(files, directory);
  const size_t step = std::min(held_back_one_in, entries.size());
  if (step < 2 || !std::ranges::all_of(entries, is_file)) return std::nullopt;

  const std::string program = program_variable(target) + (words.empty() ? "" : " " + shell_join(words));
  const auto workload = [&](size_t period, const char* skipped_if, size_t place) {
    const std::string loop =
        fmt::format("n=0; for f in {}; do [ $(((n += 1) % {})) {} {} ] || ", files, period, skipped_if, place);
    return Json::object({{"shell", loop + (is_glob ? fmt::format(R"(set -- "$@" "$f"; done; {} "$@")", program)
                                                   : program + R"( "$f" || exit; done)")},
                         {"repeatable", true}});
  };
  // As one case, a gain on some files would hide a loss on another.
  const size_t cases = is_glob ? 1 : std::min(most_held_back_cases, entries.size() / step);
  Json test = Json::array();
  for (size_t i = 0; i < cases; ++i)
    test.push(workload(step * cases, "!=", step * (i + 1) % (step * cases)))
        .set("name", fmt::format("held back {}", i + 1));
  return TypedWorkloads{workload(step, "=", 0), cases == 1 ? test.items()[0] : test,
                        fmt::format("One in {} of the files in {} is held back for the benchmark.", step, last)};
}

// The workloads run in the recipe's directory, unless they name files in the one where they were typed.
fs::path directory_for(const std::string& text, const FirstRecipe& recipe) {
  return names_a_file_in(fs::current_path(), text) ? fs::current_path() : recipe.file.parent_path();
}

Json with_directory(Json workload, const std::string& text, const FirstRecipe& recipe) {
  if (workload.is_array()) {
    Json cases = Json::array();
    for (const auto& each : workload.items()) cases.push(with_directory(each, text, recipe));
    return cases;
  }
  if (const fs::path directory = directory_for(text, recipe); directory != recipe.file.parent_path())
    workload.set("cwd", Rehearsal::literal(directory.lexically_relative(recipe.file.parent_path()).string()));
  return workload;
}

Json typed_workload(const std::string& text, const std::string& target, const FirstRecipe& recipe) {
  if (!recipe.server_arguments) return with_directory(plain_workload(text, target), text, recipe);
  const auto shell = [](const std::string& command) { return Strings{"sh", "-c", Rehearsal::literal(command)}; };
  const Json start = plain_workload(*recipe.server_arguments, target);
  const Json server = Json::object({{"serve", start.has_key("run") ? start["run"] : Json(shell(start["shell"].text()))},
                                    {"ready", Json::object({{"port", recipe.port}})},
                                    {"client", shell(text)}});
  return with_directory(server, *recipe.server_arguments + " " + text, recipe);
}

}  // namespace

TypedWorkloads typed_workloads(const Survey& survey, const FirstRecipe& recipe) {
  const Strings programs = survey.names(
      [&](const auto& each) { return each.kind == SurveyedTarget::Kind::program && has(recipe.targets, each.name); });
  // The only program needs no name.
  const std::string target = programs.size() > 1 ? *std::ranges::find_first_of(recipe.targets, programs) : "";
  const Json test = recipe.test.empty() ? Json() : typed_workload(recipe.test, target, recipe);
  if (recipe.by_tests)
    return {survey.tests.takes_filters ? Json::object({{"ctest", Json::object()}}) : Json::object({{"tests", true}}),
            test};
  const bool may_hold_back = recipe.test.empty() && !recipe.server_arguments;
  const auto halves =
      may_hold_back ? hold_back(recipe.train, target, directory_for(recipe.train, recipe)) : std::nullopt;
  if (!halves) return {typed_workload(recipe.train, target, recipe), test};
  return {with_directory(halves->train, recipe.train, recipe), with_directory(halves->test, recipe.train, recipe),
          halves->remark};
}

}  // namespace pgo
