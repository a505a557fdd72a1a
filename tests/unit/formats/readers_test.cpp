#include "driver/formats/counter_text.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/formats/profile_kind.hpp"
#include "driver/formats/profile_pattern.hpp"
#include "driver/formats/raw_counters.hpp"
#include "driver/model/profile.hpp"
#include "tests/unit/property.hpp"

namespace pgo {
namespace {

constexpr const char* branches =
    "1 main 2c 1 helper/1 0 0 40\n0 [unknown] 0 1 main 0 0 1\n1 helper/1 4 1 helper/1 a 2 7\n";
constexpr const char* counters =
    "# CSIR level Instrumentation Flag\n:csir\n/src/a.c;hot\n# Func Hash:\n7\n# Num Counters:\n2\n# Counter "
    "Values:\n10\n5\n"
    "# Num Value Kinds:\n1\n0\n1\n1\n/src/b.c;callee:10\n\nmain\n1152921504606846983\n1\n3\n\n";

class Readers : public InDirectory {
 protected:
  fs::path overwrite(std::string_view text) const {
    fs::remove(path("input"));
    append_file(path("input"), text);
    return path("input");
  }
};

TEST_F(Readers, FdataIsSummedWithWeights) {
  FdataSum sum;
  EXPECT_EQ(sum.add(write("a", branches)), 48);
  sum.add(write("b",
                "\xEF\xBB\xBF"
                "1 main 2c 1 helper/1 0 1 1\r\n"),
          10);
  sum.write(path("sum"));
  EXPECT_EQ(read_file(path("sum")),
            "0 [unknown] 0 1 main 0 0 1\n1 helper/1 4 1 helper/1 a 2 7\n1 main 2c 1 helper/1 0 10 50\n");
  const Json hottest = as_json(hot_functions(read_fdata_counts(path("sum")), 5));
  ASSERT_EQ(hottest.items().size(), 2);
  EXPECT_EQ(hottest.items()[0]["count"].count(), 50);
  EXPECT_EQ(hottest.items()[1]["name"].text(), "helper");
  EXPECT_DOUBLE_EQ(hottest.items()[1]["share"].number(), 7.0 / 57);
}

TEST_F(Readers, FdataOfSamplesKeepsItsHeaderAndDoesNotMixWithBranches) {
  FdataSum sum;
  for (int i = 0; i < 2; ++i) sum.add(write("a", "no_lbr cpu-clock:u:\n1 two\\ words 2c 40\n"));
  sum.write(path("sum"));
  EXPECT_EQ(read_file(path("sum")), "no_lbr cpu-clock:u:\n1 two\\ words 2c 80\n");
  EXPECT_THAT(codes_of(findings_of([&] { sum.add(write("b", branches)); })), ElementsAre("wrong-profile-kind"));
}

TEST_F(Readers, FdataCutInsideALineIsAlwaysNoticed) {
  const std::string text = branches;
  for (size_t size = 1; size < text.size(); ++size) {
    const Findings findings = findings_of([&] { read_fdata_counts(overwrite(text.substr(0, size))); });
    EXPECT_EQ(codes_of(findings), text[size - 1] == '\n' ? Strings{} : Strings{"corrupt-profile"}) << size;
  }
}

TEST_F(Readers, CounterTextKeepsTheTwoSetsApart) {
  const CounterProfile profile = read_counter_text(write("a", counters));
  EXPECT_EQ(total_count(profile.functions), 15);
  EXPECT_EQ(total_count(profile.context_sensitive), 3);
}

TEST_F(Readers, CounterTextGetsOtherFileNames) {
  const fs::path file =
      write("a", ":ir\nold/a.c;hot\n7\n1\n15\n# Targets:\nb.c;callee:10\n\nb.c;callee\n8\n1\n10\n\nmain\n9\n1\n1\n");
  EXPECT_THAT(files_in_counter_text(file), ElementsAre("b.c", "old/a.c"));
  rename_files_in_counter_text(file, {{"old/a.c", {"/new/a.c"}}, {"b.c", {"/x/b.c", "/y/b.c"}}});
  EXPECT_EQ(read_file(file),
            ":ir\n/new/a.c;hot\n7\n1\n15\n# Targets:\n/x/b.c;callee:10\n\n/x/b.c;callee\n8\n1\n10\n\n"
            "/y/b.c;callee\n8\n1\n10\n\nmain\n9\n1\n1\n\n");
}

TEST_F(Readers, GarbledProfilesGiveAFindingOrCounts) {
  check_property([&] {
    const fs::path file = overwrite(garbled(*rc::gen::element<std::string>(branches, counters)));
    read_profile_header(file);
    assert_ends_well({"corrupt-profile"}, [&] { hot_functions(read_fdata_counts(file), 10); });
    assert_ends_well({"corrupt-profile"}, [&] { FdataSum().add(file); });
    assert_ends_well({"corrupt-profile"}, [&] { hot_functions(read_counter_text(file).functions, 10); });
  });
}

TEST_F(Readers, RawCountersAreSummedOnlyInAKnownLayoutAndWhole) {
  // The header, a build id of 8 bytes, one function, and three counters.
  std::vector<uint64_t> words{raw_profile_magic, ir_profile_flag | 10U, 8, 1, 0, 3};
  words.resize(16 + 1 + 8, 99);
  words.insert(words.end(), {1, 20, 300});
  const auto bytes = [&] { return std::string(reinterpret_cast<const char*>(words.data()), words.size() * 8); };
  const std::string whole = bytes();
  EXPECT_EQ(sum_raw_counters(overwrite(whole + "names")), 321);
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_EQ(sum_raw_counters(overwrite(whole.substr(0, size))), std::nullopt) << size;
  words[1] += 2;
  EXPECT_EQ(sum_raw_counters(overwrite(bytes())), std::nullopt);
  check_property([&] { assert_ends_well({}, [&] { sum_raw_counters(overwrite(garbled(whole))); }); });
}

TEST_F(Readers, RawCountersAreFoundInTheLayoutsOfLlvm18And23) {
  const auto sum_in = [&](uint64_t version, size_t header_words, size_t function_words) {
    std::vector<uint64_t> words{raw_profile_magic, ir_profile_flag | version, 8, 2, 0, 3};
    words.resize(header_words + 1 + (2 * function_words), 99);
    words.insert(words.end(), {1, 20, 300, 99});
    return sum_raw_counters(overwrite(std::string(reinterpret_cast<const char*>(words.data()), words.size() * 8)));
  };
  EXPECT_EQ(sum_in(9, 14, 8), 321);
  EXPECT_EQ(sum_in(11, 19, 9), 321);
}

TEST_F(Readers, GarbledElfFilesDoNoHarm) {
  const std::string program = read_file("/bin/true");
  EXPECT_TRUE(read_elf("/bin/true").value_or(ElfFacts{}).has_interpreter);
  check_property([&] {
    // The headers are at the two ends.
    const fs::path file = overwrite(garbled(program.substr(0, 900)) + program.substr(900, program.size() - 2900) +
                                    garbled(program.substr(program.size() - 2000)));
    assert_ends_well({}, [&] {
      read_elf(file);
      for_each_symbol(file, [](const ElfSymbol&) {});
    });
  });
}

TEST(FunctionLists, TraceLinesAreTakenOutOfTheMessages) {
  std::string messages = "a.c:1: warning: x\nFuncname=hot, Hash=42 in building /my src/a.c\n";
  EXPECT_EQ(take_traced_functions(messages), "42 hot\n42 /my src/a.c;hot\n");
  EXPECT_EQ(messages, "a.c:1: warning: x\n");
  check_property([] {
    std::string text = garbled(
        "Funcname=hot, Hash=42 in building /a.c\n@__profn_f = c\"f\"\ncall @llvm.instrprof.increment(ptr @__profn_f, "
        "i64 -1, i32 1)\n");
    assert_ends_well({}, [&] { functions_in_instrumented_ir(text) + take_traced_functions(text); });
  });
}

TEST(FunctionNames, MatchAsPeopleWriteThem) {
  const std::string method = "parser.cpp;_ZN2ns6ParserIiE3runEi";
  for (const char* wanted :
       {"run", "Parser::run", "ns::Parser::run", "ns::Parser<int>::run(int)", "_ZN2ns6ParserIiE3runEi"}) {
    EXPECT_TRUE(FunctionNames(Strings{wanted}).includes(method)) << wanted;
  }
  EXPECT_FALSE(FunctionNames(Strings{"un"}).includes(method));
  EXPECT_EQ(source_identifier(method), "run");
  for (const char* spelling : {"a.c;f", "a.c:f", "f/1", "f/a.c/2", "f.llvm.123"}) EXPECT_EQ(bare_symbol(spelling), "f");
}

TEST(ProfilePatterns, FollowTheRuntimesGrammar) {
  for (const char* good : {"a.profraw", "%p-%h-%p", "%t/%b", "%m", "%12m", "%m%c", "%c/%4m"}) {
    EXPECT_EQ(profile_pattern_problem(good, true), std::nullopt) << good;
  }
  for (const char* bad : {"%c%c%m", "%m%m", "%2m%m", "%c", "%z", "%%", "%3p", "a%", "%4"}) {
    EXPECT_NE(profile_pattern_problem(bad, true), std::nullopt) << bad;
  }
  EXPECT_THAT(profile_pattern_problem("%m%c", false).value_or(""), HasSubstr("relocation"));
}

}  // namespace
}  // namespace pgo
