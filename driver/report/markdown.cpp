#include "driver/report/formats.hpp"
#include "driver/report/markup.hpp"

namespace pgo {
namespace {

class Markdown : public Markup {
 public:
  void verdict(Tone tone, std::string_view recipe, std::string_view headline, std::string_view detail) override {
    text_ += fmt::format("## {} {}: {}\n\n", std::array{"✅", "➖", "❌"}.at(static_cast<size_t>(tone)),
                         escape_markdown(recipe), escape_markdown(headline));
    paragraph(detail);
  }
  void heading(std::string_view text) override { text_ += fmt::format("### {}\n\n", escape_markdown(text)); }
  void paragraph(std::string_view text) override { text_ += escape_markdown(text) + "\n\n"; }
  void finding(const Finding& finding) override { text_ += markdown_finding(finding); }
  void begin_fold(std::string_view title) override {
    text_ += fmt::format("<details><summary>{}</summary>\n\n", escape_markup(title));
  }
  void end_fold() override { text_ += "</details>\n\n"; }

  void table(const std::vector<Column>& columns, const std::vector<Strings>& rows) override {
    std::string rule;
    for (const auto& [title, kind] : columns) {
      text_ += "| " + title + " ";
      rule += kind == Column::Kind::number || kind == Column::Kind::share ? "|--:" : "|---";
    }
    text_ += "|\n" + rule + "|\n";
    for (const auto& row : rows) {
      for (const auto& cell : row) text_ += "| " + escape_markdown(cell) + " ";
      text_ += "|\n";
    }
    text_ += "\n";
  }
};

}  // namespace

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (contains("\\`*_[]<>|&~$@#", {&c, 1})) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string markdown_code_block(std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fmt::format("{0}text\n{1}\n{0}\n\n", fence, printable(text));
}

std::string markdown_finding(const Finding& finding) {
  std::string text = fmt::format("**{} {}**{}: {}\n\n", to_string(finding.severity), escape_markdown(finding.code),
                                 finding.stage.empty() ? "" : " in " + escape_markdown(finding.stage),
                                 escape_markdown(finding.message));
  if (!finding.cause.empty()) text += fmt::format("Cause: {}\n\n", escape_markdown(finding.cause));
  if (!finding.command.empty())
    text += markdown_code_block("$ " + finding.command + (finding.excerpt.empty() ? "" : "\n" + finding.excerpt));
  text += fmt::format("Fix: {}\n\n", escape_markdown(finding.fix));
  return finding.cure.is_null() ? text : text + markdown_code_block(finding.cure.dump());
}

std::string markdown_report(const RunResult& result) { return Markdown().render(result); }

}  // namespace pgo
