// The directory where a recipe's results live. The driver works only in one that it has marked as its own.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/model/observations.hpp"

namespace pgo {

class WorkDir {
 public:
  // Touches nothing.
  explicit WorkDir(const fs::path& root) : root_(fs::weakly_canonical(resolve(fs::current_path(), root))) {}
  static fs::path default_parent() { return "pgo-work"; }

  const fs::path& root() const { return root_; }
  // The same work directory, but with the stages kept in another folder.
  WorkDir with_stages_below(const fs::path& directory) const {
    WorkDir other = *this;
    other.stages_ = directory / "stages";
    return other;
  }

  fs::path stage(const std::string& name) const { return stages_ / name; }
  fs::path record(const std::string& name) const { return stage(name) / "record.json"; }
  fs::path shared() const { return root_ / "shared"; }
  fs::path result() const { return root_ / "result.json"; }
  fs::path commands() const { return root_ / "commands.sh"; }
  // By the name of its format.
  std::map<std::string, fs::path> reports() const {
    return {{"html", root_ / "report.html"},
            {"markdown", root_ / "report.md"},
            {"junit", root_ / "junit.xml"},
            {"manifest", root_ / "manifest.json"}};
  }
  fs::path invocation() const { return shared() / "invocation.json"; }
  fs::path rehearsals() const { return shared() / "rehearsals"; }
  fs::path trials() const { return shared() / "trials"; }
  fs::path reproducer() const { return shared() / "reproducer"; }
  fs::path history() const { return shared() / "runs"; }
  fs::path hashes() const { return shared() / "hashes.json"; }

  // Creates and marks the directory if need be, and locks it for as long as the result lives.
  // Throws foreign-file, work-dir-busy or newer-format.
  Descriptor claim() const;
  // Who has it locked, in words.
  std::optional<std::string> holder() const;
  // Removes what the driver made. Returns what it left, because somebody else put it there.
  Paths clean() const;
  void remove_reports() const;

 private:
  void check_usable() const;

  fs::path root_;
  fs::path stages_ = root_ / "stages";
};

}  // namespace pgo
