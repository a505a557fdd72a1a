// Rules about the tree itself.
#include "driver/findings/explain.hpp"
#include "tests/support/helpers.hpp"

namespace pgo {
namespace {

fs::path root() { return SOURCE_ROOT; }

Paths product_sources() {
  Paths files = glob_files(root(), "driver/**/*pp");
  for (const auto& file : glob_files(root(), "stages/**/*pp")) files.push_back(file);
  return files;
}

TEST(Structure, EachFolderIncludesOnlyThoseBeforeIt) {
  const Strings layers{"driver/util",      "driver/findings", "driver/formats",  "driver/tools",
                       "driver/recipe",    "driver/model",    "driver/project",  "driver/workload",
                       "driver/engine",    "driver/profile",  "driver/compiler", "driver/build_system",
                       "driver/diagnosis", "driver/report",   "driver/bundle",   "driver/export",
                       "driver/init",      "driver/sampler",  "driver/launcher", "stages",
                       "driver/cli"};
  const auto layer_of = [&](std::string_view name) {
    return std::ranges::find_if(layers, [&](const auto& layer) { return name.starts_with(layer + "/"); });
  };
  for (const auto& file : product_sources()) {
    const auto own = layer_of(file.lexically_relative(root()).string());
    ASSERT_NE(own, layers.end()) << file;
    for_each_line(file, [&](std::string_view line) {
      EXPECT_TRUE(!line.starts_with("#include \"") || layer_of(line.substr(10)) <= own) << file << ": " << line;
    });
  }
}

// So that one stage can call them many times, in directories of its own choosing.
TEST(Structure, TheOperationsKnowNothingOfTheEngine) {
  for (const char* pattern : {"driver/profile", "driver/compiler", "driver/build_system", "stages/*/*pp"}) {
    const Paths files = glob_files(root(), pattern);
    EXPECT_THAT(files, Not(IsEmpty())) << pattern;
    for (const auto& file : files) EXPECT_FALSE(contains(read_file(file), "driver/engine/")) << file;
  }
}

TEST(Structure, TheEngineKnowsNoKindOfStage) {
  for (const auto& file : glob_files(root(), "driver/engine")) {
    for (const char* word : {"Need::", "ProfileKind::", "cmake::", "ninja::", "bolt::", "dynamic_cast", "CMAKE",
                             "Compiler::", "clang\"", "atomic"})
      EXPECT_FALSE(contains(read_file(file), word)) << file << ": " << word;
  }
}

// The files that have one of the words, from the top of the project.
Strings files_with(const Strings& words) {
  Strings names;
  for (const auto& file : product_sources()) {
    const std::string text = read_file(file);
    if (std::ranges::any_of(words, [&](const std::string& word) { return contains(text, word); }))
      names.push_back(file.lexically_relative(root()));
  }
  return names;
}

TEST(Structure, OnlyTheRegistriesTellCompilersApart) {
  EXPECT_THAT(
      files_with({"== CompilerKind::", "!= CompilerKind::", "CompilerKind::gcc", "case CompilerKind", "is_gcc"}),
      ElementsAre("driver/compiler/compiler.hpp", "driver/tools/toolchain.cpp", "driver/tools/toolchain.hpp"));
}

TEST(Structure, OnlyTheRegistriesAndTheRecipeReaderTellBuildSystemsApart) {
  EXPECT_THAT(files_with({"SystemKind::", "enum SystemKind", "= SystemKind{", "!= SystemKind"}),
              ElementsAre("driver/recipe/project.cpp", "driver/recipe/project.hpp", "driver/tools/build_files.cpp"));
}

TEST(Structure, NoStageTalksToABuildSystemItself) {
  for (const auto& name : files_with({"cmake::read_", "ninja::build", "ninja::forget", "build_system/wrapped/"})) {
    // A replay builds another project, whose system is always CMake.
    EXPECT_TRUE(name.starts_with("driver/build_system/") || name == "driver/workload/replay.cpp") << name;
  }
}

TEST(Structure, EveryFindingHasAPageAndIsEmittedSomewhere) {
  std::string sources;
  for (const auto& file : product_sources()) sources += read_file(file);
  std::set<std::string> declared;
  for_each_line(root() / "driver/findings/codes.hpp", [&](std::string_view line) {
    if (line.starts_with("inline constexpr Code ")) declared.emplace(split(line, '"')[1]);
  });
  std::set<std::string> explained;
  for (const auto& [code, summary, page] : explanations()) {
    explained.insert(code);
    EXPECT_THAT(page, AllOf(HasSubstr("**Example:**"), HasSubstr("**Repair:**"))) << code;
    EXPECT_TRUE(contains(sources, "codes::" + replace_all(code, "-", "_"))) << code;
  }
  EXPECT_GT(declared.size(), 20);
  EXPECT_EQ(explained, declared);
}

Strings anchors_of(const fs::path& page) {
  Strings anchors{""};
  for_each_line(page, [&](std::string_view line) {
    if (!line.starts_with('#')) return;
    std::string& anchor = anchors.emplace_back();
    for (const char c : line.substr(line.find(' ') + 1)) {
      if (std::isalnum(c) != 0 || c == ' ' || c == '-') anchor += static_cast<char>(c == ' ' ? '-' : std::tolower(c));
    }
  });
  return anchors;
}

TEST(Structure, EveryLinkInTheManualLeadsSomewhere) {
  Paths pages = glob_files(root(), "*.md");
  std::ranges::copy(glob_files(root(), "docs/*.md"), std::back_inserter(pages));
  for (const auto& page : pages) {
    const std::string text = read_file(page);
    for (size_t at = text.find("]("); at != std::string::npos; at = text.find("](", at + 1)) {
      const std::string link = text.substr(at + 2, text.find(')', at) - at - 2);
      if (link.starts_with("https://")) continue;
      const size_t mark = std::min(link.find('#'), link.size());
      const fs::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      ASSERT_TRUE(is_file(target)) << page << ": " << link;
      EXPECT_THAT(anchors_of(target), Contains(link.substr(std::min(mark + 1, link.size())))) << page;
    }
  }
  EXPECT_GT(pages.size(), 20);
}

}  // namespace
}  // namespace pgo
