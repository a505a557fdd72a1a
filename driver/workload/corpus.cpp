#include "driver/workload/corpus.hpp"

#include <algorithm>

namespace pgo {
namespace {

constexpr size_t most_files = 10'000;

std::vector<Template*> templates_of(Case& each) {
  std::vector<Template*> all{&each.cwd};
  std::vector lists{&each.run, &each.outputs, &each.inputs};
  if (each.server) lists.push_back(&each.server->client);
  for (Templates* list : lists) {
    for (auto& word : *list) all.push_back(&word);
  }
  for (auto& [name, value] : each.env) {
    if (value) all.push_back(&*value);
  }
  if (each.input) all.push_back(&*each.input);
  return all;
}

// Returns whether the case had the placeholder.
bool fill_in(Case& each, const fs::path& file) {
  bool was_there = false;
  for (Template* text : templates_of(each)) {
    for (auto& part : text->parts) {
      const auto* placeholder = std::get_if<Placeholder>(&part);
      if (placeholder == nullptr || placeholder->kind != Placeholder::Kind::each) continue;
      part = file.string();
      was_there = true;
    }
  }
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

  Paths files = glob_files(corpus->base, corpus->expand());
  std::ranges::sort(files);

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
    cases[i].name =
        (pattern.name.empty() ? "" : pattern.name + " ") + files[i].lexically_relative(corpus->base).string();
  }
  return cases;
}

}  // namespace pgo
