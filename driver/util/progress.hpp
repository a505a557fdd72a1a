#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace pgo {

// Where long work says how it is going. This base class shows nothing.
class Progress {
 public:
  virtual ~Progress() = default;
  virtual void activity(std::string_view /*what*/) {}
  virtual void advance(size_t /*done*/, size_t /*total*/) {}
  // What the activity is busy with just now.
  virtual void detail(std::string_view /*text*/) {}
  // A line worth keeping on the screen.
  virtual void note(std::string_view /*text*/) {}
  // Tells the engine that other stages may now run beside this work.
  virtual void allow_others(bool /*allowed*/) {}
  // False while a workload runs, which could leave a file half written if it were stopped.
  virtual void allow_stopping(bool /*allowed*/) {}
  // For the driver's own look through a tree, which is no input of the stage.
  virtual void unwatched(const std::function<void()>& work) { work(); }
  // Called often while waiting.
  virtual void tick() {}
};

// Hands everything on, for a subclass to change a part of it.
class ForwardedProgress : public Progress {
 public:
  explicit ForwardedProgress(Progress& outer) : outer_(outer) {}

  void activity(std::string_view what) override { outer_.activity(what); }
  void advance(size_t done, size_t total) override { outer_.advance(done, total); }
  void detail(std::string_view text) override { outer_.detail(text); }
  void note(std::string_view text) override { outer_.note(text); }
  void allow_others(bool allowed) override { outer_.allow_others(allowed); }
  void allow_stopping(bool allowed) override { outer_.allow_stopping(allowed); }
  void unwatched(const std::function<void()>& work) override { outer_.unwatched(work); }
  void tick() override { outer_.tick(); }

 private:
  Progress& outer_;
};

// For work inside other work, whose activity is to stay on the display.
class NestedProgress : public ForwardedProgress {
 public:
  using ForwardedProgress::ForwardedProgress;

  void activity(std::string_view /*what*/) override { advance(0, 0); }
  void note(std::string_view /*text*/) override {}
  void allow_others(bool /*allowed*/) override {}
};

}  // namespace pgo
