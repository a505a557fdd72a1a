#include "driver/report/charts.hpp"

#include <algorithm>
#include <cmath>

#include "driver/report/markup.hpp"

namespace pgo {
namespace {

constexpr double left = 160;
constexpr double right = 730;
constexpr double width = 880;
constexpr size_t most_dots = 400;

// Rows of labelled things along one axis.
class Chart {
 public:
  Chart(size_t rows, double row_height, double least, double most)
      : row_height_(row_height), height_(static_cast<double>(rows) * row_height), least_(least), most_(most) {}

  double x(double value) const {
    return left + ((right - left) * (std::clamp(value, least_, most_) - least_) / (most_ - least_));
  }
  double y(size_t row) const { return (static_cast<double>(row) + 0.5) * row_height_; }
  void add(const std::string& element) { body_ += element; }

  void label(size_t row, std::string_view name, std::string_view value) {
    add(fmt::format(R"(<text x="{}" y="{}" text-anchor="end">{}</text>)", left - 12, y(row) + 4,
                    escape_markup(shorten(name, 20))));
    add(fmt::format(R"(<text x="{}" y="{}">{}</text>)", right + 12, y(row) + 4, escape_markup(value)));
  }

  void rule(double value, const char* style) {
    add(fmt::format(R"(<line class="{0}" x1="{1:.1f}" x2="{1:.1f}" y2="{2}"/>)", style, x(value), height_));
  }

  // At most eight ticks, at the first of `steps` that allows it.
  void axis(std::initializer_list<double> steps, const std::function<std::string(double)>& name) {
    const auto* step = std::ranges::find_if(steps, [&](double each) { return (most_ - least_) / each <= 8; });
    const double size = step != steps.end() ? *step : (most_ - least_) / 5;
    for (auto tick = static_cast<int>(std::ceil(least_ / size)); tick * size <= most_; ++tick) {
      rule(tick * size, "grid");
      add(fmt::format(R"(<text class="tick" x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x(tick * size),
                      height_ + 16, name(tick * size)));
    }
  }

  std::string finish(std::string_view caption) const {
    return fmt::format(
        R"(<figure><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg><figcaption>{}</figcaption></figure>)",
        width, height_ + 22, caption, body_, caption);
  }

 private:
  double row_height_;
  double height_;
  double least_;
  double most_;
  std::string body_;
};

std::vector<double> round_ratios(const Measurement& measurement, const MeasuredSide& side) {
  const std::vector<double> reference = measurement.costs(measurement.reference());
  const std::vector<double> costs = measurement.costs(side);
  std::vector<double> ratios;
  for (size_t i = 0; i < std::min({reference.size(), costs.size(), most_dots}); ++i) {
    if (costs[i] > 0) ratios.push_back(reference[i] / costs[i]);
  }
  return ratios;
}

}  // namespace

std::string interval_chart(const std::vector<IntervalRow>& rows, const std::string& caption, double row_height) {
  double least = 1;
  double most = 1;
  for (const auto& row : rows) {
    // A few wild rounds would squeeze the rest together; they are drawn at the edge.
    std::vector<double> ratios = row.rounds;
    std::ranges::sort(ratios);
    const size_t wild = ratios.size() / 40;
    least = std::min({least, row.gain.low, ratios.empty() ? 1 : ratios[wild]});
    most = std::max({most, row.gain.high, ratios.empty() ? 1 : ratios[ratios.size() - 1 - wild]});
  }
  Chart chart(rows.size(), row_height, least - 0.02, most + 0.02);
  chart.axis({0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1}, [](double ratio) { return fmt::format("{:.2f}x", ratio); });
  chart.rule(1, "even");
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto& [name, gain, remark, rounds] = rows[row];
    chart.label(row, name, fmt::format("{:.2f}x{}", gain.ratio, remark.empty() ? "" : ", " + remark));
    size_t round = 0;
    for (const double ratio : rounds) {
      chart.add(fmt::format(R"(<circle class="round" cx="{:.1f}" cy="{:.1f}" r="2.5"/>)", chart.x(ratio),
                            chart.y(row) - 18 + static_cast<double>((++round * 14) % 37)));
    }
    chart.add(fmt::format(
        R"(<rect class="bar" x="{:.1f}" y="{}" width="{:.1f}" height="6" rx="3"/><circle class="estimate" cx="{:.1f}" cy="{}" r="5"/>)",
        chart.x(gain.low), chart.y(row) - 3, chart.x(gain.high) - chart.x(gain.low), chart.x(gain.ratio),
        chart.y(row)));
  }
  return chart.finish(caption + " The bar is the 95% interval; right of the dashed line is faster.");
}

std::string speedup_chart(const Measurement& measurement) {
  std::vector<IntervalRow> rows;
  for (const auto& side : measurement.compared())
    rows.push_back({side.stage, side.speedup, "", round_ratios(measurement, side)});
  return interval_chart(rows, "Each small dot is a round.", 56);
}

std::string case_chart(const Measurement& measurement, const MeasuredSide& side) {
  constexpr size_t most_rows = 40;
  std::vector<IntervalRow> rows;
  for (const auto& [name, gain, limit] : measurement.cases_of(side)) {
    if (rows.size() < most_rows) rows.push_back({name, gain, std::string(to_string(verdict_on(gain)))});
  }
  if (rows.size() < 2) return "";
  return interval_chart(rows, fmt::format("What {} gave on each case, the worst first.", escape_markup(side.stage)));
}

std::string timeline_chart(const RunResult& result) {
  std::vector<const StageResult*> stages;
  double end = 0;
  for (const auto& stage : result.stages) {
    if (stage.status != Status::ran && stage.status != Status::failed) continue;
    stages.push_back(&stage);
    end = std::max(end, stage.started + stage.seconds);
  }
  if (end <= 0) return "";
  Chart chart(stages.size(), 24, 0, end);
  chart.axis({0.1, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200},
             [](double seconds) { return seconds == 0 ? "0" : format_seconds(seconds); });
  for (size_t row = 0; row < stages.size(); ++row) {
    const StageResult& stage = *stages[row];
    chart.label(row, stage.name,
                format_seconds(stage.seconds) + (stage.peak_bytes > 0 ? ", " + format_bytes(stage.peak_bytes) : ""));
    chart.add(fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="14" rx="2"/>)",
                          stage.status == Status::failed ? "failed" : "bar", chart.x(stage.started), chart.y(row) - 7,
                          std::max(2.0, chart.x(stage.seconds) - left)));
  }
  return chart.finish("The stages that ran, each with its time and the peak memory of its largest process.");
}

}  // namespace pgo
