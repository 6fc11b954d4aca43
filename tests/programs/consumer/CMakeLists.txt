# A project of its own, which install.sh builds against an installed Freshet.
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(Freshet 0.1 REQUIRED)

add_executable(shared main.c)
target_link_libraries(shared Freshet::freshet)
add_executable(static main.c)
target_link_libraries(static Freshet::static)
