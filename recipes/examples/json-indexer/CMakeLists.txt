cmake_minimum_required(VERSION 3.21)
project(json-indexer CXX)

find_package(nlohmann_json 3 REQUIRED)
add_executable(indexer main.cpp)
target_compile_features(indexer PRIVATE cxx_std_17)
target_link_libraries(indexer PRIVATE nlohmann_json::nlohmann_json)
install(TARGETS indexer)
