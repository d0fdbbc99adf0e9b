find_package(Java 17 REQUIRED COMPONENTS Development)
get_filename_component(java_home ${Java_JAVAC_EXECUTABLE} REALPATH)
get_filename_component(java_home ${java_home}/../.. ABSOLUTE)
file(GLOB spark_jars ${COLFS_SPARK_JARS}/*.jar)
if(NOT spark_jars)
  message(FATAL_ERROR "COLFS_SPARK_JARS is ${COLFS_SPARK_JARS}, which holds no jars")
endif()

# The jar's folder. The library is named by the processor as Java spells it.
set(contents ${CMAKE_CURRENT_BINARY_DIR}/jar)
string(REPLACE x86_64 amd64 processor ${CMAKE_SYSTEM_PROCESSOR})
add_library(colfs_jni MODULE jni.c)
target_include_directories(colfs_jni SYSTEM PRIVATE ${java_home}/include ${java_home}/include/linux)
target_link_libraries(colfs_jni PRIVATE cf_api)
target_link_options(colfs_jni PRIVATE LINKER:--no-undefined LINKER:-z,nodelete LINKER:--strip-debug)
set_target_properties(colfs_jni PROPERTIES OUTPUT_NAME colfs_jni-${processor} LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY ${contents}/native/colfs/spark)

set(warnings -Xlint:all,-path,-classfile,-processing)
if(COLFS_WERROR)
  list(APPEND warnings -Werror)
endif()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS java/*.java)
set(jar ${PROJECT_BINARY_DIR}/colfs-spark-${PROJECT_VERSION}.jar)
add_custom_command(
  OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${contents}/classes
  COMMAND ${Java_JAVAC_EXECUTABLE} --release 17 -proc:none ${warnings} -d ${contents}/classes
          -cp "${COLFS_SPARK_JARS}/*" ${sources}
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${jar} -C ${contents}/classes .
          -C ${contents}/native . -C ${CMAKE_CURRENT_SOURCE_DIR}/java META-INF
  DEPENDS ${sources} colfs_jni
  VERBATIM)
add_custom_target(spark_jar ALL DEPENDS ${jar})
