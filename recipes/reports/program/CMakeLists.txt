cmake_minimum_required(VERSION 3.21)
project(primes C)
add_executable(primes primes.c)
