cmake_minimum_required(VERSION 3.21)
project(duk C)

set(DUKTAPE_DIR /usr/share/duktape CACHE PATH "The directory that holds duktape.c")
if(NOT EXISTS "${DUKTAPE_DIR}/duktape.c")
  message(FATAL_ERROR "There is no duktape.c in ${DUKTAPE_DIR}. On Debian and Ubuntu: apt install duktape-dev")
endif()

add_executable(duk main.c "${DUKTAPE_DIR}/duktape.c")
target_include_directories(duk PRIVATE "${DUKTAPE_DIR}")
target_link_libraries(duk PRIVATE m)
install(TARGETS duk)
