// Spares each user of a precompiled header from preprocessing that header again.
//
// Clang's preprocessor cannot load a precompiled header, and reading it as text often takes longer than all the rest of
// a file. What the header leaves behind is only its macros, and the files that may not be included twice. So those are
// kept beside it, and stand in for it.
#pragma once

#include "driver/compiler/compile_command.hpp"
#include "driver/launcher/capture.hpp"

namespace pgo {

class HeaderMacros {
 public:
  // `compile` makes or uses a precompiled header.
  explicit HeaderMacros(const SplitCompile& compile)
      : compile_(compile), header_(compile.makes_header ? compile.object : compile.precompiled_header) {}

  // For the compile that makes the header, once its depfile is written. Keeps nothing if it would not be exact.
  void record() const;

  // For a compile that uses the header: its preprocessed text. Nothing if the header must be read as text after all.
  std::optional<Captured> preprocess() const;
  // Adds the header's own files to the depfile that `preprocess` wrote.
  void complete_depfile() const;

  fs::path macros() const { return header_ + ".macros"; }

 private:
  // The compile with `file` as its forced include, in place of the header's text.
  std::optional<SplitCompile> including(const fs::path& file) const;
  fs::path once_only() const { return header_ + ".once"; }
  fs::path prerequisites() const { return header_ + ".prerequisites"; }

  const SplitCompile& compile_;
  std::string header_;
};

}  // namespace pgo
