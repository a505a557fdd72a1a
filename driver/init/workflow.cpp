#include "driver/init/workflow.hpp"

#include "driver/tools/git.hpp"
#include "driver/util/json.hpp"
#include "driver/util/resources.hpp"

namespace pgo {

std::map<fs::path, std::string> github_files(const fs::path& recipe) {
  constexpr const char* action = ".github/actions/pgo-driver/action.yml";
  const fs::path directory = recipe.parent_path();
  const fs::path top = resolve(directory, trim(git::ask(directory, {"rev-parse", "--show-cdup"}).value_or("")));
  // A JSON string is a YAML string too, in which only GitHub's expressions are not text.
  const std::string name = replace_all(Json(recipe.lexically_relative(top)).dump(), "${{", "${{ '${{' }}");
  return {{top / ".github/workflows/pgo.yml",
           replace_all(embedded_files().at("caches/github/workflow.yml"), "\"@RECIPE@\"", name)},
          {top / action, std::string(embedded_files().at(action))}};
}

}  // namespace pgo
