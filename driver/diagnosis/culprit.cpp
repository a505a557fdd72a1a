#include "driver/diagnosis/culprit.hpp"

#include "driver/formats/profile_counts.hpp"
#include "driver/recipe/document.hpp"

namespace pgo {
namespace {

Strings readable(Strings functions) {
  for (auto& function : functions) function = readable_name(function);
  return functions;
}

std::string words_for_all(const Culprit& culprit) {
  Strings words{culprit.change.words};
  for (const auto& other : culprit.others) words.push_back(other.words);
  return join(words, " and ");
}

}  // namespace

Json undoing(const std::vector<Change>& undone) {
  Json patch = Json::object();
  for (const auto& change : undone) apply_patch(patch, change.undo);
  return patch;
}

Json Culprit::to_json() const {
  Json json = Json::object({{"change", change.name}, {"stage", stage}});
  if (!files.empty()) json.set("files", files);
  if (!functions.empty()) json.set("functions", readable(functions));
  if (!pass.empty()) json.set("pass", pass);
  for (const auto& other : others) json.member("other_changes").push(other.name);
  return json;
}

std::string describe_cause(const Culprit& culprit, const std::string& last_good) {
  if (culprit.change.name == changes::project)
    return "not the driver: the project's own build, with its default compiler and flags, fails too.";
  std::string text;
  if (culprit.change.name == changes::compiler) {
    text = fmt::format("{}. The project's own build passes, and \"{}\" fails whatever else is undone.",
                       culprit.change.words, culprit.stage);
  } else if (culprit.change.undo.is_null()) {
    text = fmt::format("{}. The program passes without it.", culprit.change.words);
  } else {
    text = fmt::format("{}. \"{}\" passes without {}{}.", words_for_all(culprit), culprit.stage,
                       culprit.others.empty() ? "it" : "them",
                       last_good.empty() ? "" : fmt::format(", as \"{}\" did", last_good));
  }
  if (!culprit.files.empty()) text += fmt::format(" Files: {}.", join(culprit.files, ", "));
  if (!culprit.functions.empty()) text += fmt::format(" Functions: {}.", join(readable(culprit.functions), ", "));
  if (!culprit.pass.empty()) text += fmt::format(" Pass: {}.", culprit.pass);
  return text;
}

std::string describe_cure(const Culprit& culprit) {
  if (culprit.cure_spares.empty()) return "does without " + words_for_all(culprit);
  const std::string spared = join_some(culprit.functions.empty() ? culprit.cure_spares : readable(culprit.cure_spares));
  std::string text = culprit.change.name == changes::compiler
                         ? "stops the optimizer early in " + spared
                         : fmt::format("leaves {} out of {}", spared, culprit.change.words);
  for (const auto& other : culprit.others) text += ", and does without " + other.words;
  return text;
}

}  // namespace pgo
