# Tests copy this project, and append to this file.
cmake_minimum_required(VERSION 3.21)
project(sample C)
add_executable(app app.c work.c server.c)
