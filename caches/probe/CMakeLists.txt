# The project of a rehearsal.
cmake_minimum_required(VERSION 3.21)
project(probe C)
add_executable(probe probe.c)
