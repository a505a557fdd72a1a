// Spares builds the work of a precompiled header, by notes that are kept beside it.
//
// A build that takes all its files from the shared front end never reads its precompiled header. So where another
// build has made the same header, this one leaves an empty file, and fills it only if a compile turns out to need it.
//
// Clang's preprocessor cannot load a precompiled header, and reading it as text often takes longer than all the rest of
// a file. What the header leaves behind is only its macros, and the files that may not be included twice. So those
// stand in for it.
#pragma once

#include "driver/compiler/compile_command.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/util/job_slots.hpp"

namespace pgo {

class PrecompiledHeader {
 public:
  explicit PrecompiledHeader(fs::path file) : file_(std::move(file)) {}
  // The one that a compile names; its path is empty if there is none.
  static PrecompiledHeader used_by(const Strings& command);

  // Notes what the header holds, and the command that makes it, without its output.
  void describe(const std::string& key, const Strings& command) const;
  void forget_description() const { fs::remove(description()); }
  // Empty if it was not described.
  std::string key() const;

  void defer() const;
  // Does nothing unless it was deferred.
  void complete(JobSlot& slot) const;

  // For the compile that makes the header, once its depfile is written. Keeps nothing if it would not be exact.
  void record_macros(const SplitCompile& maker) const;
  // The preprocessed text of a compile that uses the header. Nothing if the header must be read as text after all.
  // The depfile lists the header's own files too. `read` gets only the others, since the key stands for those.
  std::optional<Captured> preprocess(const SplitCompile& user, Strings& read) const;

 private:
  fs::path description() const { return file_.string() + ".description"; }
  fs::path macros() const { return file_.string() + ".macros"; }
  fs::path once_only() const { return file_.string() + ".once"; }
  fs::path prerequisites() const { return file_.string() + ".prerequisites"; }

  fs::path file_;
};

}  // namespace pgo
