#include "driver/formats/perf_data.hpp"
#include "driver/formats/perf_text.hpp"
#include "driver/formats/sample_tally.hpp"
#include "driver/formats/sample_text.hpp"
#include "tests/unit/property.hpp"

namespace pgo {
namespace {

constexpr std::string_view ids = "ab12 /x/my app\n";
constexpr std::string_view mappings =
    "app 7 1.0: PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x1000 08:01 12 0]: r-xp /x/my app\n"
    "app 8 1.0: PERF_RECORD_MMAP2 8/8: [0x9000(0x1000) @ 0x1000 08:01 12 0]: r-xp /x/my app\n";
constexpr std::string_view tasks = "app 7 1.0: PERF_RECORD_FORK(9:9):(7:7)\n";
constexpr std::string_view samples = " 7 0x5010/0x5020/P/-/-/0\n 8 0x9030/0x9040/P/-/-/0\n 9 0x5050/0x5060/P/-/-/0\n";

class RecordingFormats : public InDirectory {
 protected:
  fs::path overwrite(std::string_view bytes) const {
    fs::remove(path("input"));
    append_file(path("input"), bytes);
    return path("input");
  }

  static std::string perftext(const char* header) {
    return fmt::format(fmt::runtime(header), ids.size(), mappings.size(), samples.size(), tasks.size()) +
           fmt::format("\n{}{}{}{}", ids, mappings, samples, tasks);
  }

  std::string perf_data() const {
    PerfDataWriter writer(path("perf.data"));
    writer.exec(7, 1, "app");
    writer.map(7, {0x5000, 0x1000, 0x1000, 2, "/x/app", "ab12"});
    writer.sample({7, 3, 0x5020, {{0x5010, 0x5020}}}, 7);
    writer.finish();
    return read_file(path("perf.data"));
  }

  // "build id+offset" of each sample.
  SampleVisitor collect() {
    return [this](const AddressSpaces& spaces, const Sample& sample) {
      const Mapping* mapping = spaces.find(sample.pid, sample.time, sample.address);
      places_.push_back(mapping == nullptr ? "lost"
                                           : fmt::format("{}+{:x}", spaces.build_id_of(*mapping),
                                                         sample.address - mapping->start + mapping->file_offset));
    };
  }

  Strings places_;
};

TEST_F(RecordingFormats, PerfTextHasHexadecimalOrDecimalSizes) {
  for (const char* header :
       {"PERFTEXT;BUILDIDS={:x};MMAP={:x};MAIN={:x};TASK={:x};   ", "PERFTEXT;BUILDIDS={};MMAP={};MAIN={};TASK={};"}) {
    places_.clear();
    read_perftext(overwrite(perftext(header)), collect());
    EXPECT_THAT(places_, ElementsAre("ab12+1020", "ab12+1040", "ab12+1060")) << header;
  }
}

TEST_F(RecordingFormats, PerfDataComesBackAsItWasWrittenAndEveryCutIsNoticed) {
  const std::string bytes = perf_data();
  ASSERT_TRUE(read_perf_data(path("perf.data"), collect()));
  EXPECT_THAT(places_, ElementsAre("ab12+1020"));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(codes_of(findings_of([&] { read_perf_data(overwrite(bytes.substr(0, size)), collect()); })),
                ElementsAre("corrupt-profile"))
        << size;
  }
}

TEST_F(RecordingFormats, AnExecForgetsTheMappingsThatAForkKeeps) {
  AddressSpaces spaces;
  spaces.map(1, {0x1000, 0x100, 0, 1, "shell"});
  spaces.fork(2, 1, 5);
  spaces.exec(2, 10);
  ASSERT_NE(spaces.find(2, 7, 0x1010), nullptr);
  EXPECT_EQ(spaces.find(2, 11, 0x1010), nullptr);
  spaces.map(2, {0x1000, 0x100, 0, 12, "app"});
  EXPECT_EQ(spaces.find(2, 13, 0x1010)->file, "app");
  EXPECT_EQ(spaces.find(2, 7, 0x1010)->file, "shell");
}

TEST_F(RecordingFormats, InlinedLinesCountForTheirOwnFunction) {
  const ProfileCounts counts =
      by_function(read_sample_text(overwrite("main:900:1\n 2.1: 300 f:20\n 3: g:600\n  1: 600\n 4: 5\n")));
  ASSERT_EQ(counts.size(), 2);
  EXPECT_EQ(counts[0].count, 600);
  EXPECT_EQ(counts[1].count, 305);
}

TEST_F(RecordingFormats, InlinedFunctionsWithGarbledNamesAreDroppedWithTheirLines) {
  using namespace std::string_literals;
  const fs::path file = overwrite(
      "main:900:1\n 1: 30 f:20\n 2: g\0x:60\n  1: 60\n 3: h:9\n  1: i\nj:9\n   1: 9\n  2: 1\n 4: k l:5\n  1: 5\nm:7:0\n 1: 7\n"s);
  EXPECT_EQ(drop_garbled_functions(file), 3);
  EXPECT_EQ(read_file(file), "main:900:1\n 1: 30 f:20\n 3: h:9\n  2: 1\nm:7:0\n 1: 7\n");
}

TEST_F(RecordingFormats, GarbledRecordingsGiveAFindingOrSamples) {
  const std::string binary = perf_data();
  check_property([&] {
    const Strings allowed{"corrupt-profile"};
    assert_ends_well(allowed, [&] { read_perf_data(overwrite(garbled(binary)), collect()); });
    assert_ends_well(allowed, [&] {
      read_perftext(overwrite(garbled(perftext("PERFTEXT;BUILDIDS={:x};MMAP={:x};MAIN={:x};TASK={:x};"))), collect());
    });
    assert_ends_well(allowed, [&] {
      read_perf_script(overwrite(garbled(fmt::format("{}{}{}", mappings, tasks, samples))), collect());
    });
    assert_ends_well(
        allowed, [&] { read_sample_text(overwrite(garbled("main:900:1\n 2.1: 300 f:20\n 3: g:600\n  1: 600\n"))); });
    assert_ends_well(allowed, [&] {
      SampleTally({}).add_preaggregated(overwrite(garbled("B ab:10 X:20 5 0\nF 1 2 3\nT 1 2 3 4\nS 1 2\n")));
    });
  });
}

}  // namespace
}  // namespace pgo
