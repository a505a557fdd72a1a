// The files that a build compiled, under names that hold in any checkout.
//
// A name starts with @ROOT@ for the checkout or @BUILD@ for the build directory. A file elsewhere is "outside/NAME",
// since its path is the user's own affair.
#pragma once

#include "driver/model/tree.hpp"
#include "driver/project/project_model.hpp"

namespace pgo {

// Without git, it reaches as far as the build files' own relative paths do.
fs::path checkout_of(const fs::path& source);

class SourceTable {
 public:
  struct Row {
    std::string name;
    CompileCommand command;
    // As the compiler was given it, which is how clang's profile has it.
    std::string spelling;
    // Its path in the build, without the ending, which is how GCC's profile has it.
    std::string object;
    // What it is optimized for: "speed", "size" or "none".
    std::string level;
  };

  explicit SourceTable(const Tree& tree);

  const std::vector<Row>& rows() const { return rows_; }
  const fs::path& root() const { return root_; }
  std::string name_of(const fs::path& file) const;
  // Any text, with the checkout and the build directory named as above.
  std::string portable(std::string_view text) const;

  // "speed" or "size": what most files were optimized for.
  std::string level() const;
  // Whether the project by itself optimizes none of its files, and only one of these flags does.
  bool owes_its_level_to(const Strings& flags) const;
  // What pgo.cmake must know: "targets", "languages", "level" and "unity".
  Json for_cmake() const;

 private:
  const Tree& tree_;
  fs::path root_;
  std::vector<Row> rows_;
};

}  // namespace pgo
