// Putting files into a directory that may hold other people's. A list kept there says which files are the driver's,
// by content, so that it never replaces or deletes anything else: not even its own file once somebody has edited it.
// An edited configuration file simply stays.
//
// An update either happens whole or not at all, whatever stops the driver: see PrefixUpdate in prefix.cpp.
#pragma once

#include "driver/findings/finding.hpp"

namespace pgo {

// Moves the tree `from` into `prefix`, and removes what the same `owner` put there earlier and no longer does. Then
// calls `check`; if that throws, the prefix is put back as it was. Returns the regular files of the tree.
// Throws foreign-file before it changes anything.
Paths update_prefix(const fs::path& from, const fs::path& prefix, const std::string& owner,
                    const std::function<void()>& check = {});

// As `update_prefix`, but between updates the list is kept in `list_file`, outside the prefix.
Paths update_prefix_listed_apart(const fs::path& from, const fs::path& prefix, const fs::path& list_file,
                                 const std::string& owner, const std::function<void()>& check);

// The files and links that the driver has put there.
Paths files_installed_in(const fs::path& prefix);

// By its time, which is quick: nobody has written the file since the last update.
bool is_as_installed(const fs::path& prefix, const fs::path& file);

// How the name of each owner in a work directory ends.
std::string owners_mark(const fs::path& work_directory);

// Also true if the prefix does not exist. With a mark, only the files of such owners count as installed.
bool holds_only_installed_files(const fs::path& prefix, std::string_view mark = {});

// Removes all that the driver ever put into a directory. False if it put nothing there.
bool clear_prefix(const fs::path& directory);

}  // namespace pgo
