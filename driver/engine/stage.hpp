// The interface between the engine and the kinds of stage.
//
// A stage reads its keys (constructor), tells earlier stages what it needs of them (connect), checks what can be
// known early (preflight), lists what its result depends on (fingerprint), runs, and judges its record by its gates.
#pragma once

#include "driver/engine/context.hpp"
#include "driver/formats/profile_kind.hpp"

namespace pgo {

class Graph;
class Rehearsal;

// What a later stage can ask of a build.
enum class Need : uint8_t {
  relocations,   // BOLT will read it
  bolt_runtime,  // BOLT will instrument it
  build_id,      // profiles will be matched to it
  line_tables,   // samples will be traced to its source lines
  dwarf_4,       // by a converter that knows no later format
  continuous,    // its counters must survive a kill
  no_value_profiles,
  test_programs,  // ctest will run in it
};

// What a stage will have made, as far as the recipe alone tells.
struct Offers {
  bool binaries = false;
  std::optional<ProfileKind> instrumented;
  bool rewritten = false;
  bool installed = false;
  bool emulated = false;
  fs::path bolt_runtime;  // the target's, if the recipe names one
  std::optional<ProfileKind> profile;
  // The workload that trained it, if one did.
  const Workload* workload = nullptr;
  // It may create files that later stages name, so their absence at the start means nothing.
  bool writes_anywhere = false;
  bool measures_time = false;
};

struct InjectedFlag {
  enum class Step : uint8_t { compile, link, both, tool };
  Strings arguments;
  Step step;
  std::string reason;
  // Some flags give way to the project's own.
  enum class Unless : uint8_t { never, debug_info, prefix_map } unless = Unless::never;
};

// A stage as `plan` shows it.
struct Description {
  std::string summary;
  Strings details;
  std::vector<InjectedFlag> flags;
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

// What a stage reads from outside the work directory.
struct Inputs {
  std::set<fs::path> files;
  std::set<fs::path> sources;      // CMake projects
  std::set<fs::path> directories;  // that must exist
};

std::string_view to_string(InjectedFlag::Step step);
Json flags_json(const std::vector<InjectedFlag>& flags);

class Stage {
 public:
  Stage(std::string name, const Fields& fields);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  const std::string& name() const { return name_; }
  const std::string& kind() const { return kind_; }
  const Location& where() const { return where_; }
  const Offers& offers() const { return offers_; }
  const Resources& resources() const { return resources_; }
  const std::optional<ToolchainWish>& own_toolchain() const { return toolchain_; }
  // The stage whose binaries or profile this one carries on, once connected.
  Stage* upstream() const { return upstream_; }
  // The stages that ${binary} refers to.
  const Strings& subjects() const { return subjects_; }

  // Among the stages that could run next, lower goes first.
  virtual int lateness() const { return 0; }
  // Whether it uses the toolchain of its upstream, unless it names its own.
  virtual bool inherits_toolchain() const { return true; }
  // Whether its directory is kept from one run to the next.
  virtual bool is_incremental() const { return false; }

  // Called in order, so the stages that it names are connected already.
  virtual void connect(Graph& /*graph*/) {}
  // By default, needs pass through to the upstream stage.
  virtual void need(Need need, const std::string& asked_by);
  virtual std::optional<std::string> needed_by(Need need) const;
  virtual void expect_binary(const std::string& target, const Location& where);
  // An install component, or "" for all of them.
  virtual void expect_component(const std::string& component, const Location& where);

  // The parts of the toolchain that it uses.
  virtual Strings tools() const { return {}; }
  virtual Findings preflight(const Recipe& /*recipe*/) const { return {}; }
  // What must hold on the machine where it runs. It may take a moment, so it is not asked of a finished stage.
  virtual Findings check_machine() const { return {}; }
  // Adds the stages that take a tiny program through the same tools and flags.
  virtual void rehearse(Rehearsal& /*rehearsal*/) const {}
  virtual Description describe(const Context& context) const = 0;

  // The engine adds the tools, and the outputs of the stages that it names.
  virtual void fingerprint(const Context& context, Fingerprint& fingerprint) const = 0;
  // What a stored profile depends on: how it was trained, and nothing of the source.
  virtual std::string lasting_identity(const Context& /*context*/) const { return ""; }
  // By default, those of the workload that it runs.
  virtual Inputs inputs(const Context& context) const;
  // The CMake project that it builds, if any.
  virtual fs::path source() const { return {}; }
  // A reason to run that no fingerprint shows.
  virtual std::optional<std::string> outdated(const Context& /*context*/) const { return std::nullopt; }
  // Throws Failure if there is no result worth keeping.
  virtual Record run(const Context& context) const = 0;
  // Called on cached records too, so that changing a gate reruns nothing.
  virtual Findings judge(const Record& /*record*/) const { return {}; }

 protected:
  // Reads a key that names the stage under test.
  std::optional<Reference> read_subject(const Fields& fields, std::string_view key);

  // For a kind of stage that has none.
  void refuse_gates(const Fields& fields) const;

  Offers offers_;
  Stage* upstream_ = nullptr;
  Strings subjects_;
  const Workload* runs_ = nullptr;

 private:
  std::string name_;
  std::string kind_;
  Location where_;
  Resources resources_;
  std::optional<ToolchainWish> toolchain_;
};

using StageFactory = std::unique_ptr<Stage> (*)(const std::string& name, const Fields& fields);
using StageKinds = std::map<std::string, StageFactory>;

}  // namespace pgo
