// The interface between the engine and the kinds of stage. docs/architecture.md walks through it.
#pragma once

#include "driver/engine/links.hpp"
#include "driver/engine/stage_view.hpp"
#include "driver/model/flag.hpp"

namespace pgo {

class Rehearsal;

// A stage as `plan` shows it.
struct Description {
  std::string summary;
  Strings details = {};
  InjectedFlags flags = {};
};

struct Resources {
  uint64_t disk = 0;
  uint64_t memory = 0;
  // The rest is for a cluster.
  int cores = 0;
  uint64_t minutes = 0;
  std::string constraint = {};
  std::string partition = {};
  std::optional<bool> exclusive = {};
};

// How the engine is to treat a stage.
struct Traits {
  enum class Priority : uint8_t { early, normal, late };
  // Among the stages that could run next.
  Priority priority = Priority::normal;
  // Its directory is kept from one run to the next, and it watches what it reads by itself.
  bool incremental = false;
  // It does nothing but make an artifact, so it can be left out when no stage will read that.
  bool only_produces = false;
  // Its profile can be kept in the profile store.
  bool storable = false;
  // It may create files that later stages name, so their absence at the start means nothing.
  bool writes_anywhere = false;
  // It needs a quiet machine, and may come out otherwise the next time.
  bool measures_time = false;

  // What it takes of this machine, and so what can run beside it.
  enum class Load : uint8_t {
    everything,
    job_slots,  // a build, whose jobs each wait for a slot
    one_core,   // a workload that runs one command at a time
  };
  Load load = Load::everything;
};

class Stage {
 public:
  // Reads the keys that every stage has. A kind's constructor reads its own.
  Stage(std::string name, const Fields& fields);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  const std::string& name() const { return name_; }
  const std::string& kind() const { return kind_; }
  const Location& where() const { return where_; }
  const Traits& traits() const { return traits_; }
  const Resources& resources() const { return resources_; }
  const std::optional<ToolchainSpec>& own_toolchain() const { return toolchain_; }
  // The recipe lets it drop out. The graph decides whether it really may.
  bool is_marked_as_candidate() const { return is_marked_as_candidate_; }
  // The stages that ${binary} refers to.
  const Strings& subjects() const { return subjects_; }

  // The graph is solved in three passes. Forwards, each stage looks at what its inputs offer, and makes its own offer.
  virtual Offer connect(Links& /*links*/) { return {}; }
  // Backwards, it learns what is required of it, and says what it requires in turn.
  virtual Demands demands(const Requirements& /*required*/) const { return {}; }
  // Forwards again, it is told the outcome, and may add to its offer.
  virtual void accept(const Solution& /*solution*/, Offer& /*own*/) {}

  // Whether it still has work to do if this input has dropped out.
  virtual bool can_do_without(const std::string& /*input*/) const { return false; }

  // The parts of the toolchain that it uses.
  virtual Strings tools() const { return {}; }
  // Whether the files and programs that it names are there.
  virtual Findings check_inputs(const Recipe& /*recipe*/) const { return {}; }
  // What must hold on the machine where it runs. It may take a moment, so it is not asked of a finished stage.
  virtual Findings check_machine() const { return {}; }
  // Adds the stages that take a tiny program through the same tools and flags.
  virtual void rehearse(Rehearsal& /*rehearsal*/) const {}
  virtual Description describe(const StageView& view) const = 0;

  // All that its result depends on. The engine adds the tools and the artifacts of other stages.
  virtual void declare(const StageView& view, Inputs& inputs) const = 0;
  // A reason to run that no input shows.
  virtual std::optional<PendingWork> outdated(const StageView& /*view*/, const Outputs& /*earlier*/) const {
    return std::nullopt;
  }
  // Does the routine work alone. Returns whether the earlier outputs still stand; if not, `run` follows.
  virtual bool do_routine_work(const StageView& /*view*/, const Workspace& /*workspace*/,
                               const Outputs& /*earlier*/) const {
    return false;
  }
  // Throws Failure if there is no result worth keeping.
  virtual Outputs run(const StageView& view, const Workspace& workspace) const = 0;
  // The gates. They also judge kept outputs, so changing one reruns nothing.
  virtual Findings judge(const Outputs& /*outputs*/) const { return {}; }

  // Why a candidate's result adds nothing to the race, if so. It then leaves without a warning.
  virtual std::optional<std::string> reason_to_withdraw(const Outputs& /*outputs*/) const { return std::nullopt; }

  // Whether the finding means that an input will now come out otherwise, and the stage do better with that.
  virtual bool sends_back_input(const Finding& /*finding*/) const { return false; }
  // Removes the files that only a rerun of this stage would use. The stage's record must stay valid.
  virtual void free_disk(const Outputs& /*outputs*/) const {}

 protected:
  // Reads a key that names the stage under test.
  std::optional<Reference> read_subject(const Fields& fields, std::string_view key);
  // Reports any "gates" as a mistake, for a kind of stage that has none.
  void refuse_gates(const Fields& fields) const;

  Traits traits_;
  Strings subjects_;

 private:
  std::string name_;
  std::string kind_;
  Location where_;
  Resources resources_;
  std::optional<ToolchainSpec> toolchain_;
  bool is_marked_as_candidate_;
};

using StageFactory = std::unique_ptr<Stage> (*)(const std::string& name, const Fields& fields);
using StageKinds = std::map<std::string, StageFactory>;

}  // namespace pgo
