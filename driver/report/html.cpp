#include <array>

#include "driver/report/formats.hpp"
#include "driver/report/markup.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

class Html : public Markup {
 public:
  void verdict(Tone tone, std::string_view recipe, std::string_view headline, std::string_view detail) override {
    add(R"(<header class="{}"><p class="recipe">pgo-driver: {}</p><h1>{}</h1><p>{}</p></header>)",
        std::array{"ok", "note", "error"}.at(static_cast<size_t>(tone)), recipe, headline, detail);
  }
  void heading(std::string_view text) override { add("<h2>{}</h2>", text); }
  void paragraph(std::string_view text) override { add("<p>{}</p>", text); }
  void picture(std::string_view svg) override { text_ += svg; }
  void begin_fold(std::string_view title) override { add("<details open><summary>{}</summary>", title); }
  void end_fold() override { add("</details>"); }

  void table(const std::vector<Column>& columns, const std::vector<Strings>& rows) override {
    const auto style = [&](size_t column) {
      return std::array{"text", "number", "code", "share"}.at(static_cast<size_t>(columns[column].kind));
    };
    add("<table><tr>");
    for (size_t i = 0; i < columns.size(); ++i) add(R"(<th class="{}">{}</th>)", style(i), columns[i].title);
    for (const auto& row : rows) {
      add("<tr>");
      for (size_t i = 0; i < row.size(); ++i) {
        if (columns[i].kind == Column::Kind::share)
          add(R"(<td class="share" style="--share:{0}">{0}</td>)", row[i]);
        else
          add(R"(<td class="{}{}">{}</td>)", style(i), row[i].size() < 16 ? " short" : "", row[i]);
      }
    }
    add("</table>");
  }

  void finding(const Finding& finding) override {
    add(R"(<div class="finding {0}"><p><strong>{0}[{1}]{2}</strong> {3}</p>)", to_string(finding.severity),
        finding.code, finding.stage.empty() ? "" : " in " + finding.stage, finding.message);
    if (!finding.cause.empty()) add("<p><strong>Cause:</strong> {}</p>", finding.cause);
    for (const std::string& text : {finding.excerpt, finding.command}) {
      if (!text.empty()) add("<pre>{}</pre>", text);
    }
    if (!finding.log.empty()) add("<p><strong>Log:</strong> <code>{}</code></p>", finding.log.string());
    add("<p><strong>Fix:</strong> {}</p>", finding.fix);
    if (!finding.cure.is_null()) add("<pre>{}</pre>", finding.cure.dump());
    add("</div>");
  }

 private:
  template <typename... Texts>
  void add(std::string_view markup, const Texts&... texts) {
    text_ += fmt::format(fmt::runtime(markup), escape_markup(texts)...) + "\n";
  }
};

}  // namespace

std::string html_report(const RunResult& result) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}: pgo-driver</title>
<style>
{}</style>
<body>
{}</body>
</html>
)",
                     escape_markup(result.recipe), embedded_files().at("driver/report/report.css"),
                     Html().render(result));
}

}  // namespace pgo
