// The `bolt` stage: lays out a build's binaries anew, by a profile, in a mirror of its tree.
#include "driver/tools/bolt.hpp"

#include "driver/engine/graph.hpp"
#include "driver/engine/rehearsal.hpp"
#include "stages/bolt/opaque_functions.hpp"
#include "stages/common/mirror.hpp"
#include "stages/common/profile.hpp"
#include "stages/common/smoke_test.hpp"
#include "stages/kinds.hpp"

namespace pgo {
namespace {

// The part of a profile that names functions of one binary.
struct Match {
  Binary binary;
  fs::path profile;
  double count = 0;
};

// BOLT says nothing of functions that it cannot find, so those are counted here.
std::vector<Match> match_by_name(const Build& build, const Record& profiles, Staleness& staleness) {
  std::vector<Match> matches;
  std::map<fs::path, std::set<std::string>> found;
  for (const auto& binary : build.optimized()) {
    Match match{binary, kept_file(profiles, binary.target)};
    if (match.profile.empty()) continue;
    const auto names = function_names(binary.file);
    std::set<std::string>& found_here = found[match.profile];
    for (const auto& function : kept_counts(match.profile)) {
      if (!names.contains(bare_symbol(function.name))) continue;
      found_here.insert(function.name);
      match.count += static_cast<double>(function.count);
    }
    if (match.count > 0) matches.push_back(match);
  }
  for (const auto& [file, names] : found) {
    for (const auto& function : kept_counts(file)) {
      if (!function.name.ends_with("@PLT")) staleness.add(function, names.contains(function.name));
    }
  }
  return matches;
}

class BoltStage : public Stage {
 public:
  BoltStage(const std::string& name, const Fields& fields)
      : Stage(name, fields),
        of_(read_subject(fields, "of").value_or(Reference{"", fields.where()})),
        profile_(fields.reference("profile", Reference::Wants::profile).value_or(Reference{})),
        flags_(fields.has("flags") ? fields.texts("flags") : bolt::default_flags()),
        own_flags_(fields.has("flags")),
        smoke_test_(fields.boolean("smoke_test").value_or(true)),
        stale_gate_(fields.object("gates", "stale_gates")) {
    fields.require("profile", R"(Name a train or import stage with "for": "bolt".)");
    offers_.binaries = true;
    offers_.rewritten = true;
  }

  void connect(Graph& graph) override {
    source_ = graph.find(profile_.stage);
    if (source_ == nullptr) return;
    offers_.workload = source_->offers().workload;
    if (const ProfileKind kind = source_->offers().profile.value_or(ProfileKind::ir); kind != ProfileKind::bolt) {
      graph.complain({profile_.where.complaint(
          fmt::format("\"{}\" makes {}, which BOLT cannot use", profile_.stage, pgo::describe(kind)),
          R"(Name a stage with "for": "bolt".)")});
      return;
    }
    upstream_ = of_.stage.empty() ? source_->upstream() : &graph.at(of_.stage);
    if (upstream_ == nullptr) {
      graph.complain({of_.where.complaint("\"of\" is missing, and an imported profile names no build",
                                          "Name the build to optimize.")});
    } else if (const Offers& build = upstream_->offers(); build.rewritten || build.installed || build.instrumented) {
      graph.complain({of_.where.complaint(
          fmt::format("BOLT needs a plain or optimized build, and \"{}\" is none", upstream_->name()),
          "Name the build that will be delivered.")});
    }
    offers_.emulated = upstream_ != nullptr && upstream_->offers().emulated;
    need(Need::relocations, name());
  }

  Strings tools() const override {
    Strings parts = workload_tools(offers_.workload);
    parts.emplace_back("llvm-bolt");
    return parts;
  }

  void rehearse(Rehearsal& rehearsal) const override {
    Json stage = Json::object({{"kind", "bolt"}, {"flags", Json::array()}});
    for (const auto& flag : flags_) stage.member("flags").push(Rehearsal::literal(flag));
    auto profile = rehearsal.find(source_);
    if (!profile) {
      profile = rehearsal.add(source_->name(), Json::object({{"kind", "train"},
                                                             {"of", rehearsal.build_for(upstream_)},
                                                             {"for", "bolt"},
                                                             {"workload", Rehearsal::workload}}));
    }
    stage.set("profile", *profile);
    rehearsal.add(name(), stage);
  }

  Description describe(const Context& /*context*/) const override {
    return {fmt::format("optimize the layout of {}, by the profile from {}", upstream_->name(), profile_.stage),
            {},
            {{flags_, InjectedFlag::Step::tool,
              own_flags_ ? "from the recipe" : "hot code together, cold code apart; safe for any program"}}};
  }

  void fingerprint(const Context& context, Fingerprint& fingerprint) const override {
    fingerprint.add("the stage's settings", Json::object({{"flags", flags_}, {"smoke_test", smoke_test_}}).dump());
    // Without "of", the recipe does not name the build, so the engine has not counted it.
    if (const auto build = context.records.find(upstream_->name());
        of_.stage.empty() && build != context.records.end()) {
      fingerprint.add("the result of " + upstream_->name(), build->second.outputs_digest());
    }
  }

  Record run(const Context& context) const override {
    const Build& original = context.build_of(upstream_->name());
    Staleness staleness;
    const std::vector<Match> matches = match_by_name(original, context.records.at(profile_.stage), staleness);
    const Build mirror = make_mirror(original, context.directory / "tree", context.runner);
    Record record;
    std::vector<bolt::Rewrite> files;
    for (const auto& match : matches) {
      files.push_back(
          {match.binary.file, mirror.select(match.binary.target).file, {"-data=" + match.profile.string()}});
      append(files.back().flags, flags_);
    }
    const auto outcomes = bolt::rewrite(*context.toolchain, context.runner, bolt::Task::optimize, files);
    const ProfileCounts compiler_counts = counts_behind_build(context);
    uint64_t functions = 0;
    for (size_t i = 0; i < files.size(); ++i) {
      check_edited_binary(files[i].input, files[i].output);
      append(record.findings, outcomes[i].findings);
      append(record.findings, judge_opaque_functions(outcomes[i].opaque_functions, matches[i].binary.target,
                                                     {kept_counts(matches[i].profile), compiler_counts}));
      staleness.add_misfit(matches[i].count * outcomes[i].stale_share);
      functions += outcomes[i].profiled_functions;
    }
    if (functions == 0) {
      fail(codes::stale_profile,
           fmt::format("the profile from \"{}\" fits no function of \"{}\"", profile_.stage, upstream_->name()),
           "It is of another program. Train this one, or import its own profile.");
    }
    record.metrics.set("optimized_functions", functions);
    staleness.write_to(record.metrics);
    record.metrics.set("profile_from", profile_.stage);
    if (smoke_test_ && offers_.workload != nullptr) smoke_test(context, *offers_.workload, mirror);
    record.build = mirror;
    return record;
  }

  Findings judge(const Record& record) const override { return stale_gate_.judge(record.metrics); }

 private:
  // Of the profile that the build was compiled with, if any.
  ProfileCounts counts_behind_build(const Context& context) const {
    const Stage* training = upstream_->upstream();
    if (training == nullptr || !context.records.contains(training->name())) return {};
    return kept_counts(context.records.at(training->name()));
  }

  Reference of_;
  Reference profile_;
  Strings flags_;
  bool own_flags_;
  bool smoke_test_;
  StaleGate stale_gate_;
  const Stage* source_ = nullptr;
};

}  // namespace

std::unique_ptr<Stage> make_bolt_stage(const std::string& name, const Fields& fields) {
  return std::make_unique<BoltStage>(name, fields);
}

}  // namespace pgo
