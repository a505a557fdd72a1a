// Keeps a command, and all that it starts, from changing files outside a few directories.
//
// A project's scripts write wherever they like, and no reading of their text tells where. So the kernel is asked to
// enforce it. This guards against carelessness, and is no defence against code that means harm.
#pragma once

#include "driver/util/files.hpp"

namespace pgo {

struct Confinement {
  enum class Means : uint8_t {
    none,
    refusal,    // by Landlock: a write elsewhere fails
    diversion,  // by overlays in a private mount namespace: it succeeds, and only the command itself sees it
  };

  // The confinement's own directory, which holds what was diverted.
  fs::path directory;
  Paths writable = {};
  // A ReadWatch must see the reads there. Where overlays would hide them, these directories are read-only instead.
  Paths watched = {};
  // Where writes cannot be diverted, HOME is an empty directory among the diverted files.
  bool has_own_home = false;

  // The user's own exceptions, which hold for every confinement from now on.
  static void always_allow(Paths directories);
  static const Paths& always_allowed();
  static bool is_lifted();
  // The best that this machine and the file system of `directory` offer. It is tried out, once in a process.
  Means means() const;
  // Whether the kernel tells no watch of a read through an overlay. It is known once `means` has been asked.
  static bool diversion_hides_reads();

  // Confines this process, which must have one thread. Throws std::system_error.
  void enter(Means means) const;

  // The files that commands tried to write or remove below `top`, by the paths that they gave.
  Paths diverted_below(const fs::path& top) const;
  // Where the contents of such a file are.
  fs::path diverted(const fs::path& path) const { return directory / "files" / path.relative_path(); }
};

}  // namespace pgo
