# Writes the source file behind driver/util/resources.hpp.
#   cmake -DROOT=dir -DFILES=a,b -DOUTPUT=file -P embed.cmake
string(REPLACE "," ";" FILES "${FILES}")
set(entries "")
foreach(name IN LISTS FILES)
  file(READ "${ROOT}/${name}" text)
  string(APPEND entries "      {\"${name}\", R\"resource(${text})resource\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"driver/util/resources.hpp\"

const std::map<std::string_view, std::string_view>& pgo::embedded_files() {
  static const std::map<std::string_view, std::string_view> files{
${entries}  };
  return files;
}
")
