#include "tests/support/helpers.hpp"

#include <arpa/inet.h>

namespace pgo {

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  return bind(probe.get(), generic, size) == 0 && getsockname(probe.get(), generic, &size) == 0
             ? ntohs(address.sin_port)
             : 0;
}

Strings codes_of(const Findings& findings) {
  Strings codes;
  for (const auto& finding : findings) codes.push_back(finding.code);
  return codes;
}

std::string text_of(const Findings& findings) {
  std::string text;
  for (const auto& finding : findings) text += finding.message + " | " + finding.fix + "\n";
  return text;
}

fs::path InDirectory::write(const fs::path& name, std::string_view text) const {
  write_file(path(name), text);
  return path(name);
}

fs::path InDirectory::write_script(const fs::path& name, std::string_view text) const {
  fs::permissions(write(name, fmt::format("#!/bin/sh\n{}\n", text)), fs::perms::owner_all);
  return path(name);
}

}  // namespace pgo
