// A report as blocks, which HTML and Markdown both render. Every piece of text is escaped on the way out.
#pragma once

#include "driver/engine/result.hpp"

namespace pgo {

// Escapes text for HTML and XML. Also replaces bytes that are not UTF-8.
std::string escape_markup(std::string_view text);

class Markup {
 public:
  struct Column {
    std::string title;
    enum class Kind : uint8_t { text, number, code, share } kind = Kind::text;
  };

  // A run that passed is good only if it measured a gain.
  enum class Tone : uint8_t { good, neutral, bad };

  virtual ~Markup() = default;
  std::string render(const RunResult& result);

  virtual void verdict(Tone tone, std::string_view recipe, std::string_view headline, std::string_view detail) = 0;
  virtual void heading(std::string_view text) = 0;
  virtual void paragraph(std::string_view text) = 0;
  virtual void table(const std::vector<Column>& columns, const std::vector<Strings>& rows) = 0;
  virtual void finding(const Finding& finding) = 0;
  // Left out where pictures cannot be shown.
  virtual void picture(std::string_view /*svg*/) {}
  virtual void begin_fold(std::string_view title) = 0;
  virtual void end_fold() = 0;

 protected:
  std::string text_;
};

}  // namespace pgo
