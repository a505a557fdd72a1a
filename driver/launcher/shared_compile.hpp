// A compile in two halves, of which the first is done once for all builds of a run.
//
// The preprocessor runs every time. It costs a tenth of the front end, and settles what no list of files can: a new
// header that shadows another, __has_include, a macro that only one build defines. It also writes the depfile.
#pragma once

#include "driver/compiler/compile_command.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/launcher/capture.hpp"
#include "driver/util/job_slots.hpp"

namespace pgo {

class SharedCompile {
 public:
  // `toolchain` changes when the compiler does.
  SharedCompile(SplitCompile split, FrontEndCache cache, std::string toolchain, JobSlot& slot)
      : split_(std::move(split)),
        cache_(std::move(cache)),
        toolchain_(std::move(toolchain)),
        slot_(slot),
        how_(split_.obstacle) {}
  SharedCompile(const SharedCompile&) = delete;
  SharedCompile& operator=(const SharedCompile&) = delete;
  ~SharedCompile();

  // Nothing if the file must be compiled directly, which is also how errors get their usual wording.
  // With `shares_object`, the back end's result is the same in every build, and is shared too.
  std::optional<Captured> run(bool shares_object);
  // How the object was made, for the note that is kept beside it.
  const std::string& how() const { return how_; }
  // After a run that succeeded: prints the front end's result as text.
  Strings disassemble_command() const { return split_.disassemble_command(bitcode_); }

 private:
  // Also writes the depfile, and fills `read_`.
  Captured preprocess();
  // These set `how_`, and return nothing, where sharing is not safe.
  std::optional<std::string> hash_of_files();
  std::optional<std::string> find_key();
  std::optional<std::string> front_end_messages(const std::string& key);
  std::optional<Captured> make_header(const std::string& key);
  std::nullopt_t give_up(std::string reason);
  fs::path own_bitcode() const { return split_.object + ".front-end.bc"; }

  SplitCompile split_;
  FrontEndCache cache_;
  std::string toolchain_;
  JobSlot& slot_;
  std::string how_;
  // The files whose contents belong in the key, and their hash.
  Strings read_;
  std::optional<std::string> files_;
  fs::path build_ = fs::current_path();
  fs::path bitcode_;
};

}  // namespace pgo
