// Makes up JSON records, parses them, and indexes them by tag. Like much C++, it spends its time on small objects.
//   indexer SEED BATCHES
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

namespace {

using nlohmann::json;

std::string make_batch(std::mt19937& random) {
  json records = json::array();
  for (int i = 0; i < 2000; ++i) {
    json record{{"id", random() % 1000000},
                {"title", "record number " + std::to_string(random())},
                {"size", {{"width", random() % 4000}, {"height", random() % 3000}}}};
    for (auto tags = 1 + (random() % 6); tags > 0; --tags)
      record["tags"].push_back("tag-" + std::to_string(random() % 5000));
    records.push_back(record);
  }
  return records.dump();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: indexer SEED BATCHES\n";
    return 2;
  }
  std::mt19937 random(std::stoul(argv[1]));
  json index;
  for (int batches = std::stoi(argv[2]); batches > 0; --batches) {
    for (const json& record : json::parse(make_batch(random))) {
      for (const json& tag : record["tags"]) index[tag.get<std::string>()].push_back(record);
    }
  }
  std::cout << index.size() << " tags, " << index.dump().size() << " bytes\n";
}
