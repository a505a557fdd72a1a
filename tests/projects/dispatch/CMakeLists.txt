# A hot virtual call to a class that is private to another file. PGO with ThinLTO inlines it.
cmake_minimum_required(VERSION 3.21)
project(dispatch CXX)
add_executable(app main.cpp shapes.cpp)
