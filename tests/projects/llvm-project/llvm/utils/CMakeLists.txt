add_tablegen(llvm-min-tblgen LLVM_HEADERS tablegen.cpp)
add_tablegen(llvm-tblgen LLVM tablegen.cpp)
