#include "driver/workload/corpus.hpp"

#include <algorithm>

namespace pgo {
namespace {

constexpr size_t most_files = 10'000;
// A smaller corpus needs all its files for the training.
constexpr size_t fewest_files_to_share = 20;
constexpr size_t held_back_one_in = 5;
constexpr size_t most_held_back = 12;

// Returns whether the case had the placeholder.
bool fill_in(Case& each, const fs::path& file) {
  bool was_there = false;
  const auto fill = [&](Template& text) {
    for (auto& part : text.parts) {
      const auto* placeholder = std::get_if<Placeholder>(&part);
      if (placeholder == nullptr || placeholder->kind != Placeholder::Kind::each) continue;
      part = file.string();
      was_there = true;
    }
  };
  fill(each.cwd);
  for (Templates* list : {&each.run, &each.outputs, &each.inputs}) std::ranges::for_each(*list, fill);
  if (each.server) std::ranges::for_each(each.server->client, fill);
  for (auto& [name, value] : each.env) {
    if (value) fill(*value);
  }
  if (each.input) fill(*each.input);
  return was_there;
}

}  // namespace

std::vector<Case> cases_for_each_file(const Case& pattern, const Fields& fields) {
  const auto corpus = fields.pattern("each", Allow::params);
  Case probe = pattern;
  const bool names_the_file = fill_in(probe, "");
  if (!corpus) {
    if (names_the_file) fields.complain("", "${each} stands for a file of \"each\"", R"(Add "each": "inputs/*".)");
    return {pattern};
  }
  if (!names_the_file && !contains(join(expand_all(pattern.run), " "), "PGO_EACH"))
    fields.complain("each", "the case does not use the file", "Write ${each} for it, or \"$PGO_EACH\" in shell text.");

  const Paths files = glob_files(corpus->base, corpus->expand());
  if (files.empty() && fields.recipe().is_checkout_pending(corpus->path())) return {probe};
  if (files.empty() || files.size() > most_files) {
    fields.complain("each",
                    fmt::format("matches {}, and it takes from 1 to {}", counted(files.size(), "file"), most_files),
                    "Name a directory or a glob, from the recipe's directory.");
    return {probe};
  }
  std::vector<Case> cases(files.size(), pattern);
  for (size_t i = 0; i < files.size(); ++i) {
    fill_in(cases[i], files[i]);
    const Template file{{files[i].string()}, corpus->where, corpus->base};
    cases[i].env["PGO_EACH"] = file;
    cases[i].inputs.push_back(file);
    cases[i].is_of_a_corpus = true;
    cases[i].name =
        (pattern.name.empty() ? "" : pattern.name + " ") + files[i].lexically_relative(corpus->base).string();
  }
  if (files.size() < fewest_files_to_share) return cases;
  const size_t held_back = std::min(most_held_back, files.size() / held_back_one_in);
  for (size_t i = 0; i < held_back; ++i) cases[((2 * i) + 1) * files.size() / (2 * held_back)].is_held_back = true;
  return cases;
}

Workload held_back_workload(const Fields& stage) {
  Recipe& recipe = stage.recipe();
  const auto wants_test = [](const Json& each) { return each["workload"].text() == "test"; };
  Uses unused;
  if (std::ranges::none_of(recipe.json()["stages"].items(), wants_test) ||
      !read_workload(recipe.fields(unused), "test").cases.empty())
    return {};
  Workload workload = read_workload(stage, "train");
  if (std::ranges::none_of(workload.cases, &Case::is_held_back)) return {};
  // The other cases stay, since they may prepare for these.
  std::erase_if(workload.cases, [](const Case& each) { return each.is_of_a_corpus && !each.is_held_back; });
  workload.name = "held-back";
  workload.identity += "-held-back";
  return workload;
}

Workload read_test_workload(const Fields& stage, const std::string& name) {
  Workload workload = read_workload(stage, name);
  return workload.cases.empty() && name == "test" ? held_back_workload(stage) : workload;
}

}  // namespace pgo
