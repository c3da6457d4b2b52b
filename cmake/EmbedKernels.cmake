# Script: writes to OUTPUT one initializer, {"name.cl", R"(text)"}, for each file in KERNELS. SConscript writes the same.
# Comments and indentation are a third of the text, and are left out. The lines keep their numbers.

set(entries "")
foreach(kernel IN LISTS KERNELS)
    get_filename_component(name "${kernel}" NAME)
    file(READ "${kernel}" text)
    string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
    string(REGEX REPLACE "  +" " " text "${text}")
    string(APPEND entries "{\"${name}\", R\"normkit_cl(${text})normkit_cl\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${entries}")
