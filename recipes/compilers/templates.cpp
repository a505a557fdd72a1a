// Training input for a C++ compiler: the library's templates, as programs use them. It is compiled and never run.
#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <regex>
#include <set>
#include <sstream>
#include <tuple>
#include <unordered_map>
#include <variant>
#include <vector>

struct Node {
  virtual ~Node() = default;
  virtual double weight() const = 0;
};

template <typename Value>
struct Leaf : Node {
  explicit Leaf(Value initial) : value(std::move(initial)) {}
  double weight() const override { return static_cast<double>(std::hash<Value>()(value)); }
  Value value;
};

using Field = std::variant<long, double, std::string>;

template <typename... Values>
constexpr auto total(const std::tuple<Values...>& values) {
  return std::apply([](auto... each) { return (each + ...); }, values);
}
static_assert(total(std::tuple(1, 2L, 3.0)) == 6);

std::optional<Field> parse(const std::string& word) {
  static const std::regex number("-?[0-9]+(\\.[0-9]+)?");
  std::smatch match;
  if (word.empty()) return std::nullopt;
  if (!std::regex_match(word, match, number)) return word;
  return match[1].matched ? Field(std::stod(word)) : Field(std::stol(word));
}

std::unique_ptr<Node> make_leaf(const Field& field) {
  return std::visit([](auto value) -> std::unique_ptr<Node> { return std::make_unique<Leaf<decltype(value)>>(value); },
                    field);
}

int main() try {
  const auto start = std::chrono::steady_clock::now();
  std::map<std::string, std::vector<std::shared_ptr<Node>>> by_line;
  std::unordered_map<Field, std::set<size_t>> places;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      places[parse(word).value()].insert(by_line.size());
      by_line[line].push_back(make_leaf(parse(word).value()));
    }
  }
  const std::function<double(double, const std::shared_ptr<Node>&)> add = [](double sum, const auto& node) {
    return sum + node->weight();
  };
  for (auto& [line, nodes] : by_line) {
    std::stable_sort(nodes.begin(), nodes.end(), [](auto& a, auto& b) { return a->weight() < b->weight(); });
    std::cout << line << ' ' << std::accumulate(nodes.begin(), nodes.end(), 0.0, add) << '\n';
  }
  std::cout << places.size() << ' ' << (std::chrono::steady_clock::now() - start).count() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
